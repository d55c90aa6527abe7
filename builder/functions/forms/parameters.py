"""The rows of the function form, to and from JSON Schema."""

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
TRUTH = {"true": True, "yes": True, "是": True, "false": False, "no": False, "否": False}


class ParameterForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100)
    type = forms.ChoiceField(label=_("Type"), choices=TYPES, initial="string")
    description = forms.CharField(label=_("Description"), max_length=2000, required=False)
    choices = forms.CharField(
        label=_("Choices"),
        required=False,
        widget=forms.TextInput(attrs={"placeholder": _("e.g. small, large")}),
    )
    required = forms.BooleanField(label=_("Required"), required=False)
    sample = forms.CharField(label=_("Value for Test"), required=False)

    def clean_choices(self) -> str:
        self._choices()
        return str(self.cleaned_data["choices"])

    def _choices(self) -> list[Any]:
        kind = self.cleaned_data.get("type", "string")
        return [
            _value(item, kind.replace("array", "string")) for item in _split(self["choices"].data)
        ]

    def schema(self, before: Any) -> Any:
        """This row's schema. What the row cannot show is kept from the schema it had before."""
        cleaned, shown = self.cleaned_data, row("", before, [])
        schema = (
            dict(before) if isinstance(before, dict) and shown["type"] == cleaned["type"] else {}
        )
        if cleaned["type"] != "other":
            schema["type"] = cleaned["type"]
        _put(schema, "description", cleaned["description"])
        limited = schema
        if cleaned["type"] == "array":
            limited = schema["items"] = dict(schema.get("items") or {"type": "string"})
        if cleaned["choices"] != shown["choices"] or cleaned["type"] != shown["type"]:
            _put(limited, "enum", self._choices())
        return schema

    def sample_value(self) -> Any:
        return _value(self.cleaned_data["sample"], self.cleaned_data["type"])


def row(name: str, schema: Any, required: list[str]) -> dict[str, Any]:
    schema = schema if isinstance(schema, dict) else {}
    kind = schema.get("type") if str(schema.get("type")) in TYPES else "other"
    items = schema.get("items", {})
    if kind == "array" and not (
        isinstance(items, dict) and items.get("type", "string") == "string"
    ):
        kind = "other"
    choices = (items if kind == "array" else schema).get("enum", [])
    return {
        "name": name,
        "type": kind,
        "description": schema.get("description", ""),
        "choices": ", ".join(c if isinstance(c, str) else json.dumps(c) for c in choices),
        "required": name in required,
    }


def sample(typed: str, schema: dict[str, Any]) -> Any:
    """A value typed for Test. A list may be JSON, or have commas between its items."""
    variants = [schema, *schema.get("anyOf", [])]
    named = [
        v["type"] if isinstance(v["type"], str) else v["type"][0] for v in variants if "type" in v
    ]
    kind = next((name for name in named if name != "null"), "")
    if kind == "array" and not typed.startswith("["):
        return [sample(item, schema.get("items", {})) for item in _split(typed)]
    if not kind and not typed.startswith(("[", "{")):
        return typed
    return _value(typed, kind if kind in TYPES and kind != "array" else "other")


def _put(schema: dict[str, Any], key: str, value: Any) -> None:
    schema.pop(key, None)
    if value:
        schema[key] = value


def _split(typed: str | None) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, re.split("[,，、]", typed or "")))))


def _value(typed: str, kind: str) -> Any:
    try:
        match kind:
            case "integer":
                return int(typed)
            case "number":
                return forms.FloatField().clean(typed)
            case "boolean":
                return TRUTH[typed.lower()]
            case "array":
                return _split(typed)
            case "other":
                return json.loads(typed)
        return typed
    except (ValueError, KeyError, ValidationError):
        message = _("“%(value)s” does not fit the type %(type)s.")
        raise ValidationError(message % {"value": typed, "type": TYPES[kind]}) from None
