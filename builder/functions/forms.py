import ipaddress
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from builder.functions import credentials, parameters
from builder.functions.parameters import ParameterForm
from builder.functions.schema import METHODS, HttpFunction, check_header, check_url

MOST_PARAMETERS = 100

Rows = forms.formset_factory(ParameterForm, extra=0, max_num=MOST_PARAMETERS, validate_max=True)


def _validator(check: Callable[[str], str]) -> Callable[[str], None]:
    def validate(value: str) -> None:
        try:
            check(value)
        except ValueError as error:
            raise ValidationError(str(error)) from None

    return validate


class FunctionForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        max_length=100,
        widget=forms.TextInput({"placeholder": "order_status", "autofocus": True}),
    )
    description = forms.CharField(
        label=_("Description"),
        max_length=4000,
        required=False,
        help_text=_("The model reads this to decide when to call the function."),
        widget=forms.Textarea({"rows": 2}),
    )
    method = forms.ChoiceField(label=_("Method"), choices=[(m, m) for m in METHODS])
    url = forms.CharField(
        label=_("URL"),
        validators=[_validator(check_url)],
        max_length=4000,
        widget=forms.TextInput({"placeholder": "https://shop.example/orders/{order_id}"}),
    )
    secret_header = forms.CharField(
        label=_("Header"),
        max_length=100,
        required=False,
        validators=[_validator(check_header)],
        widget=forms.TextInput({"placeholder": "Authorization", "autocomplete": "off"}),
    )
    secret = forms.CharField(
        label=_("Secret value"),
        max_length=8000,
        required=False,
        validators=[RegexValidator(r"^[ -~]*$", _("A header holds only ASCII characters."))],
        widget=forms.PasswordInput({"placeholder": "Bearer …", "autocomplete": "new-password"}),
    )

    def __init__(
        self, data: QueryDict | None, before: HttpFunction | None, owner_id: int, taken: set[str]
    ) -> None:
        self.before, self.owner_id, self.taken = before, owner_id, taken
        self.schema = before.parameters if before else {"properties": {}, "required": []}
        super().__init__(data, initial=before.model_dump() if before else None, prefix="function")
        shown = [
            parameters.row(name, schema, self.schema["required"])
            for name, schema in self.schema["properties"].items()
        ]
        self.rows = Rows(data, initial=None if data else shown, prefix="rows")
        if before and before.secret:
            self.fields["secret"].widget.attrs["placeholder"] = _("Stored; leave empty to keep it")

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name in self.taken:
            raise ValidationError(_("Another function has this name."))
        return name

    def clean(self) -> None:
        cleaned = self.cleaned_data
        if self.errors:
            return
        if cleaned["secret"] and not cleaned["secret_header"]:
            self.add_error("secret_header", _("Name the header that carries the secret."))
        elif cleaned["secret_header"] and not cleaned["secret"]:
            if not (self.before and self.before.secret):
                self.add_error("secret", _("Enter the secret, or leave the header empty."))
            elif not credentials.stored(self.before.secret, cleaned["url"], self.owner_id):
                self.add_error("secret", _("The host has changed, so enter the secret again."))
        if self.rows.is_valid():
            names = [row.cleaned_data["name"] for row in self._filled_rows()]
            if len(set(names)) < len(names):
                self.add_error(None, _("Two parameters have the same name."))

    def problems(self) -> list[str]:
        """What is wrong, each with the field that it is in."""
        found = [f"{field.label}: {error}" for field in self for error in field.errors]
        found += map(str, [*self.non_field_errors(), *self.rows.non_form_errors()])
        for row in self.rows:
            name = row["name"].data or _("A parameter")
            found += [f"{name}, {f.label}: {error}" for f in row for error in f.errors]
        return found

    def function(self) -> HttpFunction:
        rows = {row.cleaned_data["name"]: row for row in self._filled_rows()}
        properties = {n: row.schema(self.schema["properties"].get(n)) for n, row in rows.items()}
        required = [name for name, row in rows.items() if row.cleaned_data["required"]]
        kept = self.before.model_dump() if self.before else {}
        if kept.get("method") != self.cleaned_data["method"]:
            kept["confirm"] = None
        changed = {
            "parameters": self.schema | {"properties": properties, "required": required},
            "secret": kept.get("secret", "") if self.cleaned_data["secret_header"] else "",
        }
        return HttpFunction(**kept | self.cleaned_data | changed)

    def samples(self) -> dict[str, Any]:
        rows = [row for row in self._filled_rows() if row.cleaned_data["sample"]]
        return {row.cleaned_data["name"]: row.sample_value() for row in rows}

    def _filled_rows(self) -> list[ParameterForm]:
        return [row for row in self.rows if row.cleaned_data]


class PrivateHostForm(forms.Form):
    entry = forms.CharField(
        label=_("Host"),
        max_length=300,
        help_text=_("A name or an address, with or without a port, or a network like 10.1.0.0/16."),
        widget=forms.TextInput({"placeholder": "127.0.0.1:9000"}),
    )

    def clean_entry(self) -> str:
        entry: str = self.cleaned_data["entry"].lower()
        with suppress(ValueError):
            ipaddress.ip_network(entry, strict=False)
            return entry
        with suppress(ValueError):
            parts = urlsplit(entry if "://" in entry else f"//{entry}")
            if parts.hostname and parts.port != 0 and not set(parts.netloc) & set(" ,*@"):
                return parts.netloc
        raise ValidationError(_("Give one host, such as 127.0.0.1 or crm.internal:8080."))
