"""Makes the schemas of a document into small JSON Schemas that refer to nothing else."""

import json
import math
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from django.utils.translation import gettext as _

from builder.lib.text import storable

Schema = dict[str, Any]

# A schema is tried at each depth until it has few enough nodes. What lies deeper takes any value.
DEPTHS = (10, 6, 4, 3, 2)
MAX_NODES = 800
MAX_CHOICES = 500
DESCRIPTION_LENGTH = 600
TYPES = {
    name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")
}
TYPES |= {"file": "string", "int": "integer", "float": "number", "bool": "boolean"}
BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
COUNTS = ("minLength", "maxLength", "minItems", "maxItems")


class InvalidSchema(ValueError):
    def __init__(self, place: str, why: str) -> None:
        super().__init__(f"{place[:300]}: {why}")


class SchemaTooLarge(Exception):
    pass


class Schemas:
    def __init__(self, root: Schema) -> None:
        self.root = root
        # Where the document points to another, which is never fetched.
        self.outside: dict[str, str] = {}
        self._room = 0

    def follow(self, node: Any, place: str) -> tuple[Any, str]:
        """What a node stands for, and where that is."""
        seen = set()
        while isinstance(node, dict) and isinstance(ref := node.get("$ref"), str):
            beside = {key: value for key, value in node.items() if key != "$ref"}
            if not ref.startswith("#"):
                self.outside.setdefault(ref[:200], place)
                return beside, place
            if ref in seen:
                raise InvalidSchema(place, _("its $ref leads back to itself."))
            seen.add(ref)
            node, place = self._at(ref, place), ".".join(_steps(ref))
            node = node | beside if beside and isinstance(node, dict) else node
        return node, place

    def plain(self, schema: Any, place: str) -> Schema:
        for depth in DEPTHS:
            self._room = MAX_NODES
            try:
                return _writable(self._plain(schema, place, depth, ()))
            except SchemaTooLarge:
                continue
        self._room = 20 * MAX_NODES
        try:
            return _writable(self._plain(schema, place, 1, ()))
        except SchemaTooLarge:
            return {}

    def _at(self, ref: str, place: str) -> Any:
        node: Any = self.root
        try:
            for step in _steps(ref):
                node = node[int(step) if isinstance(node, list) else step]
        except (LookupError, ValueError, TypeError):
            raise InvalidSchema(
                place, _("there is nothing at its $ref, %(ref)s.") % {"ref": ref[:200]}
            ) from None
        return node

    def _plain(self, node: Any, place: str, depth: int, within: tuple[str, ...]) -> Schema:
        self._room -= 1
        if self._room < 0 or len(within) > 100:
            raise SchemaTooLarge
        node, place = self.follow(node, place)
        if not isinstance(node, dict):
            return {}
        schema = _leaf(node)
        if place in within:
            return schema
        within = (*within, place)
        if depth:
            self._add_children(schema, node, place, depth, within)
        for number, part in enumerate(listed(node.get("allOf"))):
            schema = _merged(self._plain(part, f"{place}.allOf[{number}]", depth, within), schema)
        # Exactly one would refuse good values, as variants overlap once they are cut short.
        key = "oneOf" if "oneOf" in node else "anyOf"
        if depth and (variants := listed(node.get(key))):
            schema["anyOf"] = [
                self._plain(part, f"{place}.{key}[{number}]", depth, within)
                for number, part in enumerate(variants)
            ]
        return (
            _nullable(schema) if True in (node.get("nullable"), node.get("x-nullable")) else schema
        )

    def _add_children(
        self, schema: Schema, node: Schema, place: str, depth: int, within: tuple[str, ...]
    ) -> None:
        required = [name for name in listed(node.get("required")) if isinstance(name, str)]
        if isinstance(node.get("properties"), dict):
            schema.setdefault("type", "object")
            schema["properties"] = {}
            for name, child in node["properties"].items():
                where = f"{place}.properties.{name}"
                target = mapping(self.follow(child, where)[0])
                if target.get("readOnly") is True:
                    schema["properties"][name] = {"readOnly": True}
                    continue
                required += [name] if target.get("required") is True else []
                schema["properties"][name] = self._plain(child, where, depth - 1, within)
        if required:
            schema["required"] = list(dict.fromkeys(required))
        if isinstance(node.get("items"), dict) and "prefixItems" not in node:
            schema["items"] = self._plain(node["items"], f"{place}.items", depth - 1, within)
        if (more := node.get("additionalProperties")) or more == {}:
            where = f"{place}.additionalProperties"
            schema["additionalProperties"] = self._plain(more, where, depth - 1, within) or True


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def words(value: Any, length: int) -> str:
    return storable(value[:length]).strip() if isinstance(value, str) else ""


def _steps(ref: str) -> list[str]:
    return [unquote(step).replace("~1", "/").replace("~0", "~") for step in ref.split("/")[1:]]


def _is_scalar(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, int) or (isinstance(value, str) and len(value) <= 500)


def _leaf(node: Schema) -> Schema:
    """The keywords that hold no other schema, where they have the form that they should."""
    named = listed(node.get("type")) or [node.get("type")]
    kinds = list(
        dict.fromkeys(TYPES[k.lower()] for k in named if isinstance(k, str) and k.lower() in TYPES)
    )
    schema: Schema = {"type": kinds if len(kinds) > 1 else kinds[0]} if kinds else {}
    for key, length in (("description", DESCRIPTION_LENGTH), ("format", 40)):
        if text := words(node.get(key), length):
            schema[key] = text
    if node.get("type") == "file" or node.get("contentMediaType") == "application/octet-stream":
        schema["format"] = "binary"
    if isinstance(node.get("pattern"), str) and _is_scalar(node["pattern"]):
        schema["pattern"] = node["pattern"]
    choices = [node["const"]] if "const" in node else listed(node.get("enum"))
    if 0 < len(choices) <= MAX_CHOICES and all(map(_is_scalar, choices)):
        if kinds == ["array"]:
            schema["items"] = {"enum": choices}
        else:
            schema["enum"] = [_typed(choice, set(kinds) - {"null"}) for choice in choices]
    if node.get("readOnly") is True:
        schema["readOnly"] = True
    if node.get("default") is not None and _is_scalar(node["default"]):
        schema["default"] = node["default"]
    schema |= {
        k: node[k] for k in BOUNDS if type(node.get(k)) in (int, float) and _is_scalar(node[k])
    }
    schema |= {k: node[k] for k in COUNTS if type(node.get(k)) is int and node[k] >= 0}
    for bound, exclusive in zip(BOUNDS[:2], BOUNDS[2:], strict=True):
        if node.get(exclusive) is True and bound in schema:
            schema[exclusive] = schema.pop(bound)
    return schema


def _typed(choice: Any, kinds: set[str]) -> Any:
    """People forget the quotation marks around "1" and "true", or write them where none belong."""
    if kinds == {"string"} and not isinstance(choice, str | None):
        return str(choice).lower()
    if kinds and "string" not in kinds and isinstance(choice, str):
        with suppress(ValueError):
            return value if _is_scalar(value := json.loads(choice.lower())) else choice
    return choice


def _writable(schema: Schema, read_only: frozenset[str] = frozenset()) -> Schema:
    """Without read-only properties. It comes last, as any part or variant may require one."""
    schema.pop("readOnly", None)
    properties = schema.get("properties", {})
    read_only |= {name for name, child in properties.items() if "readOnly" in child}
    if properties:
        schema["properties"] = {
            name: _writable(child) for name, child in properties.items() if name not in read_only
        }
    if required := [name for name in schema.pop("required", []) if name not in read_only]:
        schema["required"] = required
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _writable(schema[key])
    if "anyOf" in schema:
        schema["anyOf"] = [_writable(variant, read_only) for variant in schema["anyOf"]]
    return schema


def _nullable(schema: Schema) -> Schema:
    if isinstance(schema.get("type"), str) and schema["type"] != "null":
        schema["type"] = [schema["type"], "null"]
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    if "anyOf" in schema:
        schema["anyOf"].append({"type": "null"})
    return schema


def _merged(first: Schema, second: Schema) -> Schema:
    merged = first | second
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        merged["properties"] = {
            n: _merged(ours.get(n, {}), theirs.get(n, {})) for n in ours | theirs
        }
    if "required" in first and "required" in second:
        merged["required"] = list(dict.fromkeys(first["required"] + second["required"]))
    return merged
