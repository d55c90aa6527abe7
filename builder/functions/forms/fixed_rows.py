"""The rows of fixed values for a list of operations or tools."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.functions.fixed_values import MAX_VALUES
from builder.functions.forms.choices import ListedAction
from builder.functions.forms.fields import FixedValueField
from builder.functions.json_schemas import dict_or_empty
from builder.functions.samples import parse_typed
from builder.functions.schema import MAX_NAME_LENGTH
from builder.lib.text import json_as_text


class FixedValueForm(forms.Form):
    """The row of one fixed value."""

    name = forms.CharField(
        label=_("Parameter"),
        max_length=MAX_NAME_LENGTH,
        widget=forms.TextInput({"list": "parameter-names", "autocomplete": "off"}),
    )
    value = FixedValueField()

    def typed_value(self, saved: dict[str, Any], items: Sequence[ListedAction]) -> Any:
        """The value, with the type that the first action to take it declares."""
        name = self.cleaned_data["name"]
        text = self.cleaned_data["value"]
        if name in saved and json_as_text(saved[name]) == text:
            return saved[name]
        for item in items:
            schema = item.schema_of(name)
            if schema is not None:
                try:
                    return parse_typed(text, dict_or_empty(schema))
                except ValidationError as error:
                    raise ValidationError(f"{name}: {error.messages[0]}") from None
        return text


FixedRows = forms.formset_factory(FixedValueForm, extra=0, max_num=MAX_VALUES, validate_max=True)
