"""Fixed values: arguments that the server adds to every call, and that the model never sees."""

import json
from collections.abc import Collection, Iterator
from typing import Annotated, Any

from django.utils.translation import gettext as _
from pydantic import AfterValidator

from builder.functions import secret_detection
from builder.functions.json_schemas import dict_or_empty, list_or_empty
from builder.functions.plain_schema import COMBINERS, inlined
from builder.functions.schema import MAX_NAME_LENGTH

MAX_VALUES = 100
MAX_LENGTH = 100_000
# A shorter value under a name such as "key" is more often a project's code than a secret.
MIN_KEY_LENGTH = 8


def _check(values: dict[str, Any]) -> dict[str, Any]:
    if not values:
        return values
    if not all(0 < len(name) <= MAX_NAME_LENGTH for name in values):
        message = _("A fixed value needs a name, of up to %(limit)s characters.")
        raise ValueError(message % {"limit": MAX_NAME_LENGTH})
    try:
        text = json.dumps(values, ensure_ascii=False, allow_nan=False)
        # This fails on half of a surrogate pair, which no request can carry.
        text.encode()
    except (TypeError, ValueError, RecursionError):
        raise ValueError(_("A fixed value must be something that JSON can hold.")) from None
    if len(values) > MAX_VALUES or len(text) > MAX_LENGTH:
        message = _("An action has at most %(count)s fixed values, of %(size)s characters in all.")
        raise ValueError(message % {"count": MAX_VALUES, "size": f"{MAX_LENGTH:,}"})
    return values


FixedValues = Annotated[dict[str, Any], AfterValidator(_check)]


def declared_in(schema: Any) -> dict[str, Any]:
    """The schema of each property that an object's schema declares, by name."""
    return _declared_in(inlined(dict_or_empty(schema)))


def _declared_in(schema: Any) -> dict[str, Any]:
    schema = dict_or_empty(schema)
    properties: dict[str, Any] = {}
    for combiner in COMBINERS:
        for part in list_or_empty(schema.get(combiner)):
            properties |= _declared_in(part)
    return properties | dict_or_empty(schema.get("properties"))


def without(schema: Any, names: Collection[str]) -> Any:
    """An object's schema, as the model gets it: with no word of these properties."""
    if not names or not isinstance(schema, dict):
        return schema
    return _without(inlined(schema), names)


def _without(schema: Any, names: Collection[str]) -> Any:
    if not isinstance(schema, dict):
        return schema
    shown = dict(schema)
    if "properties" in schema:
        properties = dict_or_empty(schema["properties"]).items()
        shown["properties"] = {name: child for name, child in properties if name not in names}
    if "required" in schema:
        shown["required"] = [
            name for name in list_or_empty(schema["required"]) if name not in names
        ]
    for combiner in COMBINERS:
        if combiner in schema:
            shown[combiner] = [_without(part, names) for part in list_or_empty(schema[combiner])]
    if shown.get("oneOf") != schema.get("oneOf"):
        # The fixed values may have been all that told the alternatives apart.
        shown["allOf"] = [*shown.get("allOf", []), {"anyOf": shown.pop("oneOf")}]
    return shown


def keys_in(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """The name and the text of each key among fixed values, at any depth."""
    if isinstance(value, dict):
        for own_name, item in value.items():
            yield from keys_in(item, own_name)
    elif isinstance(value, list):
        for item in value:
            yield from keys_in(item, name)
    elif (
        isinstance(value, str)
        and len(value) >= MIN_KEY_LENGTH
        and secret_detection.is_key(name, value, by_looks=False)
    ):
        yield name, value
