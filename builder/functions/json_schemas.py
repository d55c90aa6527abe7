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
# Of the description of one parameter.
MAX_NOTE_LENGTH = 600
MAX_NESTING = 100
JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
TYPES = {name: name for name in JSON_TYPES}
# What documents write by mistake, or for Swagger 2.0's files.
TYPES |= {"file": "string", "int": "integer", "float": "number", "bool": "boolean"}
BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
COUNTS = ("minLength", "maxLength", "minItems", "maxItems")


class InvalidSchema(ValueError):
    """A fault in a document, with the dotted path to it."""

    def __init__(self, place: str, why: str) -> None:
        super().__init__(f"{place[:300]}: {why}")


class SchemaTooLarge(Exception):
    """A schema has too many nodes at the depth that was tried."""


class SchemaResolver:
    """Follows the references of one document. A `place` is the dotted path to a node."""

    def __init__(self, root: Schema) -> None:
        self.root = root
        # The place of each reference to another document, which is never fetched.
        self.external_refs: dict[str, str] = {}
        self._nodes_left = 0

    def follow(self, node: Any, place: str) -> tuple[Any, str]:
        """What a node stands for, and where that is."""
        followed = set()
        while isinstance(node, dict) and isinstance(ref := node.get("$ref"), str):
            siblings = {key: value for key, value in node.items() if key != "$ref"}
            if not ref.startswith("#"):
                self.external_refs.setdefault(ref[:200], place)
                return siblings, place
            if ref in followed:
                raise InvalidSchema(place, _("its $ref leads back to itself."))
            followed.add(ref)
            node = self.look_up(ref, place)
            place = ".".join(_steps(ref))
            if siblings and isinstance(node, dict):
                node = node | siblings
        return node, place

    def simplify(self, schema: Any, place: str) -> Schema:
        """A schema without references or read-only properties, as deep as its size allows."""
        for depth in DEPTHS:
            self._nodes_left = MAX_NODES
            try:
                return _writable(self._simplify(schema, place, depth, ()))
            except SchemaTooLarge:
                continue
        self._nodes_left = 20 * MAX_NODES
        try:
            return _writable(self._simplify(schema, place, 1, ()))
        except SchemaTooLarge:
            return {}

    def look_up(self, ref: str, place: str) -> Any:
        """The node that a reference within the document names."""
        node: Any = self.root
        try:
            for step in _steps(ref):
                node = node[int(step) if isinstance(node, list) else step]
        except (LookupError, ValueError, TypeError):
            why = _("there is nothing at its $ref, %(ref)s.") % {"ref": ref[:200]}
            raise InvalidSchema(place, why) from None
        return node

    def _simplify(self, node: Any, place: str, depth: int, ancestors: tuple[str, ...]) -> Schema:
        self._nodes_left -= 1
        if self._nodes_left < 0 or len(ancestors) > MAX_NESTING:
            raise SchemaTooLarge
        node, place = self.follow(node, place)
        if not isinstance(node, dict):
            return {}
        schema = _leaf(node)
        if place in ancestors:
            return schema
        ancestors = (*ancestors, place)
        if depth:
            self._add_children(schema, node, place, depth, ancestors)
        for number, part in enumerate(list_or_empty(node.get("allOf"))):
            schema = _merged(
                self._simplify(part, f"{place}.allOf[{number}]", depth, ancestors), schema
            )
        # Exactly one would refuse good values, as variants overlap once they are cut short.
        key = "oneOf" if "oneOf" in node else "anyOf"
        variants = list_or_empty(node.get(key))
        if depth and variants:
            schema["anyOf"] = [
                self._simplify(part, f"{place}.{key}[{number}]", depth, ancestors)
                for number, part in enumerate(variants)
            ]
        if True in (node.get("nullable"), node.get("x-nullable")):
            return _nullable(schema)
        return schema

    def _add_children(
        self, schema: Schema, node: Schema, place: str, depth: int, ancestors: tuple[str, ...]
    ) -> None:
        required = [name for name in list_or_empty(node.get("required")) if isinstance(name, str)]
        if isinstance(node.get("properties"), dict):
            schema.setdefault("type", "object")
            schema["properties"] = {}
            for name, child in node["properties"].items():
                where = f"{place}.properties.{name}"
                target = dict_or_empty(self.follow(child, where)[0])
                if target.get("readOnly") is True:
                    schema["properties"][name] = {"readOnly": True}
                    continue
                if target.get("required") is True:
                    required.append(name)
                schema["properties"][name] = self._simplify(child, where, depth - 1, ancestors)
        if required:
            schema["required"] = list(dict.fromkeys(required))
        if isinstance(node.get("items"), dict) and "prefixItems" not in node:
            schema["items"] = self._simplify(node["items"], f"{place}.items", depth - 1, ancestors)
        more = node.get("additionalProperties")
        if more or more == {}:
            where = f"{place}.additionalProperties"
            schema["additionalProperties"] = (
                self._simplify(more, where, depth - 1, ancestors) or True
            )


def list_or_empty(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def dict_or_empty(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def text_or_empty(value: Any, length: int) -> str:
    if not isinstance(value, str):
        return ""
    return storable(value[:length]).strip()


def _steps(ref: str) -> list[str]:
    return [unquote(step).replace("~1", "/").replace("~0", "~") for step in ref.split("/")[1:]]


def _is_scalar(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, int) or (isinstance(value, str) and len(value) <= 500)


def _leaf(node: Schema) -> Schema:
    """The keywords that hold no other schema, where they have the form that they should."""
    schema: Schema = {}
    types = _types(node)
    if types:
        schema["type"] = types if len(types) > 1 else types[0]
    for key, length in (("description", MAX_NOTE_LENGTH), ("format", 40)):
        text = text_or_empty(node.get(key), length)
        if text:
            schema[key] = text
    if node.get("type") == "file" or node.get("contentMediaType") == "application/octet-stream":
        schema["format"] = "binary"
    if isinstance(node.get("pattern"), str) and _is_scalar(node["pattern"]):
        schema["pattern"] = node["pattern"]
    choices = list_or_empty(node.get("enum"))
    if "const" in node:
        choices = [node["const"]]
    if 0 < len(choices) <= MAX_CHOICES and all(map(_is_scalar, choices)):
        if types == ["array"]:
            schema["items"] = {"enum": choices}
        else:
            schema["enum"] = [_typed(choice, set(types) - {"null"}) for choice in choices]
    if node.get("readOnly") is True:
        schema["readOnly"] = True
    if node.get("default") is not None and _is_scalar(node["default"]):
        schema["default"] = node["default"]
    return schema | _limits(node)


def _types(node: Schema) -> list[str]:
    declared = list_or_empty(node.get("type")) or [node.get("type")]
    names = [name.lower() for name in declared if isinstance(name, str)]
    return list(dict.fromkeys(TYPES[name] for name in names if name in TYPES))


def _limits(node: Schema) -> Schema:
    limits = {}
    for key in BOUNDS:
        if type(node.get(key)) in (int, float) and _is_scalar(node[key]):
            limits[key] = node[key]
    for key in COUNTS:
        if type(node.get(key)) is int and node[key] >= 0:
            limits[key] = node[key]
    # Before OpenAPI 3.1, a flag made a bound exclusive.
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if node.get(exclusive) is True and bound in limits:
            limits[exclusive] = limits.pop(bound)
    return limits


def _typed(choice: Any, types: set[str]) -> Any:
    """An enum's choice as the type that its schema declares."""
    # People forget the quotation marks around "1" and "true", or write them where none belong.
    if types == {"string"} and not isinstance(choice, str | None):
        return str(choice).lower()
    if types and "string" not in types and isinstance(choice, str):
        with suppress(ValueError):
            value = json.loads(choice.lower())
            if _is_scalar(value):
                return value
    return choice


def _writable(schema: Schema, read_only: frozenset[str] = frozenset()) -> Schema:
    """A schema without its read-only properties."""
    # This comes last, as any part or variant may require such a property.
    schema.pop("readOnly", None)
    properties = schema.get("properties", {})
    read_only |= {name for name, child in properties.items() if "readOnly" in child}
    if properties:
        schema["properties"] = {
            name: _writable(child) for name, child in properties.items() if name not in read_only
        }
    required = [name for name in schema.pop("required", []) if name not in read_only]
    if required:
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
        ours = first["properties"]
        theirs = second["properties"]
        merged["properties"] = {
            name: _merged(ours.get(name, {}), theirs.get(name, {})) for name in ours | theirs
        }
    if "required" in first and "required" in second:
        merged["required"] = list(dict.fromkeys(first["required"] + second["required"]))
    return merged
