"""An operation's parameters and body, as one schema of arguments and the place of each."""

import re
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from builder.functions.http import FORM
from builder.functions.json_schemas import (
    MAX_NOTE_LENGTH,
    InvalidSchema,
    Schema,
    SchemaResolver,
    dict_or_empty,
    list_or_empty,
    text_or_empty,
)
from builder.functions.kinds.openapi.operation import ArgumentLocation
from builder.functions.names import unique
from builder.functions.schema import PLACEHOLDER, RESERVED_HEADERS

JSON = "application/json"
MULTIPART = "multipart/form-data"
# In the order in which their parameters are given names.
LOCATIONS = ("path", "query", "header", "cookie", "formData", "body")
# The specification has parameters for these ignored.
IGNORED_HEADERS = {"accept", "content-type", "authorization", *RESERVED_HEADERS}
# Swagger 2.0's collectionFormat, as OpenAPI 3's style.
COLLECTION_STYLES = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}


@dataclass(frozen=True)
class Located:
    """A part of a document, and the dotted path to it, for messages."""

    node: Any
    place: str


class OperationInputs:
    """Collects the arguments of one operation."""

    def __init__(self, resolver: SchemaResolver) -> None:
        self._resolver = resolver
        self.properties: Schema = {}
        self.required: list[str] = []
        self.places: dict[str, ArgumentLocation] = {}
        self.media_type = ""

    @property
    def schema(self) -> Schema:
        return {"type": "object", "properties": self.properties, "required": self.required}

    def add_parameters(self, path: str, owners: list[Located], consumes: list[Any]) -> None:
        """Adds the parameters of `owners`: the path item, and the operation, whose own win."""
        media_types = [media_type for media_type in consumes if isinstance(media_type, str)]
        parameters = self._declared_parameters(path, owners)
        for parameter in sorted(parameters, key=lambda each: LOCATIONS.index(each.node["in"])):
            fields = parameter.node
            location = fields["in"]
            if location == "body":
                content = dict.fromkeys(media_types or [JSON], fields)
                self.add_body(fields | {"content": content}, parameter.place)
            elif location != "header" or _is_settable_header(str(fields["name"])):
                self._add_parameter(fields, parameter.place)
            if location == "formData" and self.media_type != MULTIPART:
                is_only_multipart = MULTIPART in media_types and FORM not in media_types
                self.media_type = FORM
                if is_only_multipart or fields.get("type") == "file":
                    self.media_type = MULTIPART

    def add_body(self, body: Any, place: str) -> None:
        """Adds an argument for each field of the body, or else one for all of it."""
        body, place = self._resolver.follow(body, place)
        content = dict_or_empty(dict_or_empty(body).get("content"))
        if not content:
            return
        chosen = min(content, key=_preference)
        media = dict_or_empty(content[chosen])
        schema = self._resolver.simplify(media.get("schema"), f"{place}.content.{chosen}.schema")
        self.media_type = _normalized_media_type(chosen)
        is_structured = self.media_type in (FORM, MULTIPART) or "json" in self.media_type
        is_open_ended = "anyOf" in schema or "additionalProperties" in schema
        if is_structured and schema.get("properties") and not is_open_ended:
            self._add_fields(schema, dict_or_empty(media.get("encoding")))
            return
        if not is_structured:
            schema = {"type": "string", "description": f"The body, as {self.media_type}."}
        elif description := text_or_empty(body.get("description"), MAX_NOTE_LENGTH):
            schema.setdefault("description", description)
        location = ArgumentLocation(location="body", name="body")
        self._add(location, schema, required=body.get("required") is True)

    def _declared_parameters(self, path: str, owners: list[Located]) -> list[Located]:
        """A parameter for each placeholder of the path, and every other that is declared."""
        parameters = {
            ("path", name): Located({"name": name, "in": "path", "type": "string"}, "")
            for name in PLACEHOLDER.findall(path)
        }
        for owner in owners:
            for number, entry in enumerate(list_or_empty(owner.node.get("parameters"))):
                fields, place = self._resolver.follow(entry, f"{owner.place}.parameters[{number}]")
                if not fields:
                    continue
                if dict_or_empty(fields).get("in") not in LOCATIONS or "name" not in fields:
                    why = _("a parameter needs a name, and “in”: path, query or header.")
                    raise InvalidSchema(place, why)
                key = (fields["in"], str(fields["name"]))
                if fields["in"] != "path" or key in parameters:
                    parameters[key] = Located(fields, place)
        return list(parameters.values())

    def _add_fields(self, schema: Schema, encodings: Schema) -> None:
        for name, child in schema["properties"].items():
            encoding = dict_or_empty(encodings.get(name))
            location = _location("field", name, encoding, child)
            is_object_part = self.media_type == MULTIPART and child.get("type") == "object"
            is_json_by_default = is_object_part and "style" not in encoding
            location.is_json = is_json_by_default or "json" in str(encoding.get("contentType"))
            self._add(location, child, required=name in schema.get("required", []))

    def _add_parameter(self, parameter: Schema, place: str) -> None:
        content = dict_or_empty(parameter.get("content"))
        media = dict_or_empty(next(iter(content.values()), None))
        # Swagger 2.0 writes a parameter's schema in the parameter itself.
        source = media.get("schema", parameter.get("schema", parameter))
        schema = self._resolver.simplify(source, f"{place}.schema")
        description = text_or_empty(parameter.get("description"), MAX_NOTE_LENGTH)
        if description:
            schema["description"] = description
        encoding = parameter
        if source is parameter and schema.get("type") == "array":
            collection = str(parameter.get("collectionFormat"))
            style = COLLECTION_STYLES.get(collection)
            encoding = parameter | {"explode": collection == "multi", "style": style}
        where = parameter["in"].replace("formData", "field")
        location = _location(where, str(parameter["name"]), encoding, schema)
        location.is_json = any("json" in str(media_type) for media_type in content)
        self._add(location, schema, required=where == "path" or parameter.get("required") is True)

    def _add(self, location: ArgumentLocation, schema: Schema, required: bool) -> None:
        name = location.name
        if not re.fullmatch(r"[\w.-]+", name):
            name = re.sub(r"[^\w.-]+", "_", name).strip("_") or "value"
        if name in self.properties:
            prefix = "body" if location.location == "field" else location.location
            name = f"{prefix}_{name}"
        name = unique(name, self.properties)
        self.properties[name] = schema
        self.places[name] = location
        if required:
            self.required.append(name)


def _location(where: Any, name: str, encoding: Schema, schema: Schema) -> ArgumentLocation:
    default_style = "simple" if where in ("path", "header") else "form"
    style = text_or_empty(encoding.get("style"), 30) or default_style
    return ArgumentLocation(
        location=where,
        name=name,
        style=style,
        explode=bool(encoding.get("explode", style == "form")),
        reserved=encoding.get("allowReserved") is True,
        is_file="binary" in (schema.get("format"), schema.get("items", {}).get("format")),
    )


def _is_settable_header(name: str) -> bool:
    return name.lower() not in IGNORED_HEADERS and bool(re.fullmatch(r"[\w.$-]+", name, re.ASCII))


def _normalized_media_type(declared: str) -> str:
    """A media type that can be sent, for one that may have options or a wildcard."""
    media_type = declared.partition(";")[0].strip().lower()
    if re.fullmatch(r"[\w.+-]+/[\w.+-]+", media_type, re.ASCII):
        return media_type
    if media_type.startswith("text/"):
        return "text/plain"
    return JSON


def _preference(declared: str) -> int:
    """The rank of a body's media type. The lowest is used."""
    media_type = _normalized_media_type(declared)
    if media_type == JSON:
        return 0
    if "json" in media_type:
        return 1
    return {FORM: 2, MULTIPART: 3}.get(media_type, 4)
