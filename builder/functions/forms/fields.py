"""Form fields and validators for addresses and headers."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from builder.functions.schema import MAX_URL_LENGTH, check_url


def validator(check: Callable[[str], str]) -> Callable[[str], None]:
    """A Django validator, from a check that raises ValueError."""

    def validate(value: str) -> None:
        try:
            check(value)
        except ValueError as error:
            raise ValidationError(str(error)) from None

    return validate


def url_field(label: Any, example: str = "", **options: Any) -> forms.CharField:
    return forms.CharField(
        label=label,
        max_length=MAX_URL_LENGTH,
        validators=[validator(check_url)],
        widget=forms.TextInput({"placeholder": example, "autocomplete": "off"}),
        **options,
    )
