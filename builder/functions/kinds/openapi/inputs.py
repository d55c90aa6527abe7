"""An operation's parameters and body, as one schema of arguments and the place of each."""

import re
from typing import Any

from django.utils.translation import gettext as _

from builder.functions.json_schemas import (
    DESCRIPTION_LENGTH,
    InvalidSchema,
    Schema,
    Schemas,
    listed,
    mapping,
    words,
)
from builder.functions.names import unique
from builder.functions.schema import PLACEHOLDER, RESERVED_HEADERS, ArgumentLocation

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
LOCATIONS = ("path", "query", "header", "cookie", "formData", "body")
# The specification has these ignored.
SET_ELSEWHERE = {"accept", "content-type", "authorization", *RESERVED_HEADERS}
COLLECTIONS = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}


class Inputs:
    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self.properties: Schema = {}
        self.required: list[str] = []
        self.places: dict[str, ArgumentLocation] = {}
        self.media_type = ""

    @property
    def schema(self) -> Schema:
        return {"type": "object", "properties": self.properties, "required": self.required}

    def add_parameters(
        self, path: str, owners: list[tuple[Schema, str]], consumes: list[Any]
    ) -> None:
        """`owners` are the path and then the operation, whose parameters replace the path's."""
        found = {
            ("path", name): ({"name": name, "in": "path", "type": "string"}, "")
            for name in PLACEHOLDER.findall(path)
        }
        for owner, place in owners:
            for number, entry in enumerate(listed(owner.get("parameters"))):
                parameter, where = self._schemas.follow(entry, f"{place}.parameters[{number}]")
                if not parameter:
                    continue
                if mapping(parameter).get("in") not in LOCATIONS or "name" not in parameter:
                    raise InvalidSchema(
                        where, _("a parameter needs a name, and “in”: path, query or header.")
                    )
                key = (parameter["in"], str(parameter["name"]))
                if key[0] != "path" or key in found:
                    found[key] = (parameter, where)
        kinds = [kind for kind in consumes if isinstance(kind, str)]
        for (location, name), (parameter, where) in sorted(
            found.items(), key=lambda item: LOCATIONS.index(item[0][0])
        ):
            if location == "body":
                content = dict.fromkeys(kinds or ["application/json"], parameter)
                self.add_body(parameter | {"content": content}, where)
            elif location != "header" or _is_free_header(name):
                self._add_parameter(location, name, parameter, where)
            if location == "formData" and self.media_type != MULTIPART:
                multipart = parameter.get("type") == "file" or (
                    MULTIPART in kinds and FORM not in kinds
                )
                self.media_type = MULTIPART if multipart else FORM

    def add_body(self, body: Any, place: str) -> None:
        body, place = self._schemas.follow(body, place)
        if not (content := mapping(mapping(body).get("content"))):
            return
        kind = min(content, key=_preference)
        media = mapping(content[kind])
        schema = self._schemas.plain(media.get("schema"), f"{place}.content.{kind}.schema")
        self.media_type = _media_type(kind)
        is_fields = self.media_type in (FORM, MULTIPART) or "json" in self.media_type
        if (
            is_fields
            and schema.get("properties")
            and not {"anyOf", "additionalProperties"} & set(schema)
        ):
            for name, child in schema["properties"].items():
                how = mapping(mapping(media.get("encoding")).get(name))
                field = _place("field", name, how, child)
                field.is_json = "json" in str(how.get("contentType")) or (
                    self.media_type == MULTIPART
                    and child.get("type") == "object"
                    and "style" not in how
                )
                self._add(field, child, name in schema.get("required", []))
            return
        if not is_fields:
            schema = {"type": "string", "description": f"The body, as {self.media_type}."}
        elif text := words(body.get("description"), DESCRIPTION_LENGTH):
            schema.setdefault("description", text)
        self._add(
            ArgumentLocation(location="body", name="body"), schema, body.get("required") is True
        )

    def _add_parameter(self, location: str, name: str, parameter: Schema, place: str) -> None:
        media = next(iter(mapping(parameter.get("content")).values()), None)
        # Swagger 2.0 writes a parameter's schema in the parameter itself.
        source = mapping(media).get("schema", parameter.get("schema", parameter))
        schema = self._schemas.plain(source, f"{place}.schema")
        if text := words(parameter.get("description"), DESCRIPTION_LENGTH):
            schema["description"] = text
        if source is parameter and schema.get("type") == "array":
            collection = str(parameter.get("collectionFormat"))
            parameter = parameter | {
                "explode": collection == "multi",
                "style": COLLECTIONS.get(collection),
            }
        where = _place(location.replace("formData", "field"), name, parameter, schema)
        where.is_json = "json" in str(list(mapping(parameter.get("content"))))
        self._add(where, schema, location == "path" or parameter.get("required") is True)

    def _add(self, place: ArgumentLocation, schema: Schema, required: bool) -> None:
        name = re.sub(r"[^\w.-]+", "_", place.name).strip("_") or "value"
        name = place.name if re.fullmatch(r"[\w.-]+", place.name) else name
        if name in self.properties:
            name = f"{'body' if place.location == 'field' else place.location}_{name}"
        name = unique(name, self.properties)
        self.properties[name], self.places[name] = schema, place
        self.required += [name] if required else []


def _place(location: Any, name: str, how: Schema, schema: Schema) -> ArgumentLocation:
    style = words(how.get("style"), 30) or ("simple" if location in ("path", "header") else "form")
    return ArgumentLocation(
        location=location,
        name=name,
        style=style,
        explode=bool(how.get("explode", style == "form")),
        reserved=how.get("allowReserved") is True,
        is_file="binary" in (schema.get("format"), schema.get("items", {}).get("format")),
    )


def _is_free_header(name: str) -> bool:
    return name.lower() not in SET_ELSEWHERE and bool(re.fullmatch(r"[\w.$-]+", name, re.ASCII))


def _media_type(kind: str) -> str:
    plain = kind.partition(";")[0].strip().lower()
    valid = re.fullmatch(r"[\w.+-]+/[\w.+-]+", plain, re.ASCII)
    return plain if valid else "text/plain" if plain.startswith("text/") else "application/json"


def _preference(kind: str) -> int:
    plain = _media_type(kind)
    order = [plain == "application/json", "json" in plain, plain == FORM, plain == MULTIPART, True]
    return order.index(True)
