"""The server's half of `static/js/saving.js`: settings that are saved, or refused by their field.

A form with `data-autosave` sends each control alone as it changes, and gets `stored` or a plain
error. Any other form of settings is sent whole by HTMX, and gets `problems` for its
`.form-outcome`. Neither is drawn again, so what was typed stays, and no secret is sent back.
"""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from builder.accounts.requests import error_response

# The most that an integer column holds on PostgreSQL.
MAX_AMOUNT = 2**31 - 1
GROUPED_DIGITS = re.compile(r"\d{1,3}([, ]\d{3})+")


class AmountField(forms.IntegerField):
    """A whole number, with or without commas between its thousands.

    It is typed as text, because a number input drops what it cannot read: "5k" would be sent as 5.
    """

    default_error_messages = {
        "required": gettext_lazy("Give a whole number, in digits."),
        "invalid": gettext_lazy("Give a whole number, in digits."),
        "min_value": gettext_lazy("Give %(limit_value)s or more."),
        "max_value": gettext_lazy("Give %(limit_value)s or less."),
    }

    def __init__(
        self, min_value: int = 0, max_value: int = MAX_AMOUNT, placeholder: Any = "", **kwargs: Any
    ) -> None:
        attrs = {"inputmode": "numeric", "autocomplete": "off", "placeholder": placeholder}
        widget = forms.TextInput(attrs)
        super().__init__(min_value=min_value, max_value=max_value, widget=widget, **kwargs)

    def to_python(self, value: Any) -> int | None:
        if not isinstance(value, str):
            return super().to_python(value)
        # A Chinese keyboard gives full-width digits and commas.
        typed = unicodedata.normalize("NFKC", value).strip()
        if GROUPED_DIGITS.fullmatch(typed):
            typed = re.sub("[, ]", "", typed)
        # Django would read "5.000" as 5, where much of the world means five thousand.
        if "." in typed:
            raise forms.ValidationError(self.error_messages["invalid"], code="invalid")
        return super().to_python(typed)

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, int):
            return f"{value:,}"
        return value


def refusal_of_posted(form: forms.BaseForm) -> HttpResponse | None:
    """Validates only the fields that were sent, and gives the reply that refuses them, if any.

    The others may be out of date on the page, so they are left out of `cleaned_data`.
    """
    form.fields = {name: field for name, field in form.fields.items() if name in form.data}
    if not form.fields:
        return error_response(_("Reload the page, and try again."))
    if form.is_valid():
        return None
    return refusal(form)


def refusal(form: forms.BaseForm) -> HttpResponse:
    """The reply to a control that was not saved: the form's first error."""
    errors = next(iter(form.errors.values()))
    return error_response(str(errors[0]))


def stored(
    form: forms.BaseForm | None = None, texts: Mapping[str, str] | None = None
) -> JsonResponse:
    """The reply to a control that was saved.

    `form` is a new one of the row as it now is, for the page to show. `texts` are for the elements
    whose `data-text` names them.
    """
    values = {field.name: field.value() for field in form} if form else {}
    return JsonResponse({"notice": _("Saved"), "values": values, "texts": texts or {}})


def problems(
    request: HttpRequest,
    *invalid: forms.BaseForm,
    template: str = "settings/problems.html",
    **context: Any,
) -> HttpResponse:
    """The errors of these forms, for the page to put beside their fields."""
    return render(request, template, {"forms": invalid, **context})
