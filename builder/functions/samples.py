"""Reads a value that a builder typed, for Test or in a step, as its parameter's type."""

import json
import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

TYPES = {
    "string": _("Text"),
    "integer": _("Whole number"),
    "number": _("Number"),
    "boolean": _("Yes or no"),
    "array": _("List"),
    "other": _("JSON"),
}
BOOLEANS = {"true": True, "yes": True, "是": True, "false": False, "no": False, "否": False}


def parse_typed(text: str, schema: dict[str, Any]) -> Any:
    """Typed text as a value of a schema. A list may be JSON, or have commas between its items."""
    type_name = _first_type(schema)
    if type_name == "array" and not text.startswith("["):
        return [parse_typed(item, schema.get("items", {})) for item in split_list(text)]
    if not type_name and not text.startswith(("[", "{")):
        return text
    if type_name == "array" or type_name not in TYPES:
        type_name = "other"
    return parse_value(text, type_name)


def parse_value(text: str, type_name: str) -> Any:
    """Typed text as a value of one of `TYPES`. Raises a ValidationError if it is none."""
    try:
        match type_name:
            case "integer":
                return int(text)
            case "number":
                return forms.FloatField().clean(text)
            case "boolean":
                return BOOLEANS[text.lower()]
            case "array":
                return split_list(text)
            case "other":
                return json.loads(text)
        return text
    except (ValueError, KeyError, ValidationError, RecursionError):
        message = _("“%(value)s” does not fit the type %(type)s.")
        raise ValidationError(message % {"value": text, "type": TYPES[type_name]}) from None


def split_list(text: str) -> list[str]:
    """The distinct items between commas, Western or Chinese."""
    items = [item.strip() for item in re.split("[,，、]", text)]
    return list(dict.fromkeys(item for item in items if item))


def _first_type(schema: dict[str, Any]) -> str:
    for variant in [schema, *schema.get("anyOf", [])]:
        type_name = variant.get("type", "null")
        if not isinstance(type_name, str):
            type_name = type_name[0]
        if type_name != "null":
            return str(type_name)
    return ""
