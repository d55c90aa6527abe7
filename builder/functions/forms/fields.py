"""Form fields and validators for addresses, headers and fixed values."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.functions.schema import MAX_URL_LENGTH, check_url


def validator(check: Callable[[str], str]) -> Callable[[str], None]:
    """A Django validator, from a check that raises ValueError."""

    def validate(value: str) -> None:
        try:
            check(value)
        except ValueError as error:
            raise ValidationError(str(error)) from None

    return validate


class FixedValueField(forms.CharField):
    """The text of a fixed value. Its spaces and line breaks are part of it."""

    def __init__(self) -> None:
        widget = forms.Textarea({"rows": 1, "spellcheck": "false"})
        super().__init__(label=_("Value"), required=False, strip=False, widget=widget)

    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).replace("\r\n", "\n")


def url_field(
    label: Any, example: str = "", autofocus: bool = False, **options: Any
) -> forms.CharField:
    return forms.CharField(
        label=label,
        max_length=MAX_URL_LENGTH,
        validators=[validator(check_url)],
        widget=forms.TextInput(
            {"placeholder": example, "autocomplete": "off", "autofocus": autofocus}
        ),
        **options,
    )
