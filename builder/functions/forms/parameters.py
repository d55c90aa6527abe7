"""The rows of a function's parameters, to and from JSON Schema."""

import json
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.functions.forms.fields import FixedValueField
from builder.functions.json_schemas import dict_or_empty
from builder.functions.samples import TYPES, parse_value, split_list
from builder.lib.text import json_as_text

MAX_PARAMETERS = 100
FIXED = "fixed"
SOURCES = {"": _("The model decides"), FIXED: _("Always this")}
ROW_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


class ParameterForm(forms.Form):
    """The row of one parameter, whose value the model decides or the builder fixes."""

    name = forms.CharField(label=_("Name"), max_length=100)
    # The name that it was saved under, by which a new name is told from a new parameter.
    was = forms.CharField(required=False, widget=forms.HiddenInput)
    source = forms.ChoiceField(label=_("Who decides"), choices=SOURCES, required=False)
    value = FixedValueField()
    type = forms.ChoiceField(label=_("Type"), choices=TYPES, initial="string")
    description = forms.CharField(label=_("Description"), max_length=2000, required=False)
    choices = forms.CharField(
        label=_("Choices"),
        required=False,
        widget=forms.TextInput(attrs={"placeholder": _("e.g. small, large")}),
    )
    required = forms.BooleanField(label=_("Required"), required=False)
    sample = forms.CharField(label=_("Value for Test"), required=False)

    @property
    def is_fixed(self) -> bool:
        return self.cleaned_data.get("source") == FIXED

    def clean_choices(self) -> str:
        if not self.is_fixed:
            self._parse_choices()
        return str(self.cleaned_data["choices"])

    def clean(self) -> None:
        if self.is_fixed and not self.errors:
            try:
                self.fixed_value()
            except ValidationError as error:
                self.add_error("value", error)

    def fixed_value(self) -> Any:
        text = self.cleaned_data["value"]
        type_name = self.cleaned_data["type"]
        if type_name == "string":
            return text
        if type_name == "array" and text.lstrip().startswith("["):
            type_name = "other"
        return parse_value(text.strip(), type_name)

    def schema(self, before: Any) -> dict[str, Any]:
        """This row's schema. What the row cannot show is kept from the schema it had before."""
        cleaned = self.cleaned_data
        shown = row_values(before)
        is_same_type = cleaned["type"] == shown["type"]
        schema = dict(dict_or_empty(before)) if is_same_type else {}
        if cleaned["type"] != "other":
            schema["type"] = cleaned["type"]
        _set_or_remove(schema, "description", cleaned["description"])
        # A list's choices are those of its items.
        value_schema = schema
        if cleaned["type"] == "array":
            value_schema = schema["items"] = dict(schema.get("items") or {"type": "string"})
        if cleaned["choices"] != shown["choices"] or not is_same_type:
            _set_or_remove(value_schema, "enum", self._parse_choices())
        return schema

    def sample_value(self) -> Any:
        return parse_value(self.cleaned_data["sample"], self.cleaned_data["type"])

    def _parse_choices(self) -> list[Any]:
        type_name = self.cleaned_data.get("type", "string")
        if type_name == "array":
            type_name = "string"
        return [parse_value(item, type_name) for item in split_list(self["choices"].data or "")]


ParameterRows = forms.formset_factory(
    ParameterForm, extra=0, max_num=MAX_PARAMETERS, validate_max=True
)


def row_values(schema: Any) -> dict[str, Any]:
    """What a row shows of a parameter's schema."""
    schema = dict_or_empty(schema)
    type_name = _row_type(schema)
    value_schema = schema.get("items", {}) if type_name == "array" else schema
    choices = [_choice_text(choice) for choice in value_schema.get("enum", [])]
    return {
        "type": type_name,
        "description": schema.get("description", ""),
        "choices": ", ".join(choices),
    }


def fixed_row_values(value: Any) -> dict[str, Any]:
    """What a row shows of a fixed value."""
    type_name = ROW_TYPES.get(type(value), "other")
    return {"source": FIXED, "type": type_name, "value": json_as_text(value)}


def _row_type(schema: dict[str, Any]) -> str:
    type_name = str(schema.get("type"))
    if type_name == "array":
        items = schema.get("items", {})
        if not isinstance(items, dict) or items.get("type", "string") != "string":
            return "other"
    return type_name if type_name in TYPES else "other"


def _choice_text(choice: Any) -> str:
    if isinstance(choice, str):
        return choice
    return json.dumps(choice)


def _set_or_remove(schema: dict[str, Any], key: str, value: Any) -> None:
    schema.pop(key, None)
    if value:
        schema[key] = value
