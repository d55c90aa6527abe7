"""The dialog of an HTTP function."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.functions.forms.auth import AuthForm
from builder.functions.forms.base import Fragment
from builder.functions.forms.fields import url_field, validator
from builder.functions.forms.parameters import ParameterRows
from builder.functions.forms.single import SingleForm
from builder.functions.kinds.http import curl
from builder.functions.kinds.http.function import METHODS, HttpFunction
from builder.functions.schema import check_header, fits_in_header


class HttpForm(SingleForm):
    model = HttpFunction
    dialog_template = "functions/http.html"
    has_test_button = True
    # A new one starts as a GET. The page ticks the box when another method is chosen.
    starts_asking = False

    method = forms.ChoiceField(label=_("Method"), choices={method: method for method in METHODS})
    url = url_field(_("URL"), "https://shop.example/orders/{order_id}")
    body = forms.ChoiceField(
        label=_("Send the body as"), choices={"json": "JSON", "form": _("A form")}, required=False
    )
    headers = forms.CharField(
        label=_("Other headers"),
        max_length=4000,
        required=False,
        help_text=_("One on each line. They are not encrypted, so put no key here."),
        widget=forms.Textarea({"rows": 2, "placeholder": "X-Api-Version: 2"}),
    )

    def initial_values(self) -> dict[str, Any]:
        lines = [f"{name}: {value}" for name, value in self.before.headers.items()]
        return super().initial_values() | {"headers": "\n".join(lines)}

    def buttons(self) -> dict[str, Callable[[], Fragment]]:
        return {"curl": self._fill_in_from_curl}

    def clean_body(self) -> str:
        return str(self.cleaned_data["body"] or "json")

    def clean_headers(self) -> dict[str, str]:
        headers = {}
        for line in self.cleaned_data["headers"].splitlines():
            if not line.strip():
                continue
            name, value = curl.split_header(line)
            validator(check_header)(name)
            if not (name and value and fits_in_header(value)):
                raise ValidationError(_("Write each as Name: value, in ASCII."))
            headers[name] = value
        return headers

    def _fill_in_from_curl(self) -> Fragment:
        """The dialog with a command in place of what was posted, but for name and description."""
        try:
            command = curl.read(self.data.get("curl", ""))
        except ValueError as error:
            raise ValidationError(str(error)) from None
        typed = {name: self[name].data for name in ("name", "description") if self[name].data}
        form = HttpForm(self.editor)
        form.initial = command.function | typed
        form.rows = ParameterRows(initial=command.rows, prefix="rows")
        form.auth = AuthForm(initial=command.auth)
        form.shows_asking = command.function["method"] != "GET"
        context = {"form": form, "command": command}
        return Fragment(self.dialog_template, context, target="#dialog")
