"""The forms of functions that are one action, with a row for each parameter."""

import ast
import textwrap
from typing import Any

import pydantic
from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.accounts.requests import UserRequest
from builder.functions.action import Action
from builder.functions.forms import parameters
from builder.functions.forms.base import AuthForm, FunctionForm, url_field, validator
from builder.functions.forms.parameters import ParameterForm
from builder.functions.kinds.http import curl
from builder.functions.schema import (
    CODE_LENGTH,
    METHODS,
    ClientFunction,
    HttpFunction,
    PythonFunction,
    check_header,
)
from builder.sandbox import pool

MAX_PARAMETERS = 100

Rows = forms.formset_factory(ParameterForm, extra=0, max_num=MAX_PARAMETERS, validate_max=True)


class RowsForm(FunctionForm):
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

    def __init__(self, request: UserRequest, before: Any, owner_id: int, taken: set[str]) -> None:
        super().__init__(request, before, owner_id, taken)
        self.schema = before.parameters if before else {"properties": {}, "required": []}
        shown = [
            parameters.row(name, schema, self.schema.get("required", []))
            for name, schema in self.schema["properties"].items()
        ]
        self.rows = (
            Rows(self.data, prefix="rows") if self.is_bound else Rows(initial=shown, prefix="rows")
        )

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name in self.taken:
            raise ValidationError(_("Another function has this name."))
        return name

    def problems(self) -> list[str]:
        found = [*super().problems(), *map(str, self.rows.non_form_errors())]
        for row in self.rows:
            name = row["name"].data or _("A parameter")
            found += [f"{name}, {f.label}: {error}" for f in row for error in f.errors]
        names = [] if found else [row.cleaned_data["name"] for row in self._filled_rows()]
        return (
            [str(_("Two parameters have the same name."))]
            if len(set(names)) < len(names)
            else found
        )

    def parameter_schema(self) -> dict[str, Any]:
        rows = {row.cleaned_data["name"]: row for row in self._filled_rows()}
        properties = {n: row.schema(self.schema["properties"].get(n)) for n, row in rows.items()}
        required = [name for name, row in rows.items() if row.cleaned_data["required"]]
        return dict(self.schema) | {"properties": properties, "required": required}

    def samples(self, action: Action) -> dict[str, Any]:
        rows = [row for row in self._filled_rows() if row.cleaned_data["sample"]]
        return {row.cleaned_data["name"]: row.sample_value() for row in rows}

    def _filled_rows(self) -> list[ParameterForm]:
        return [row for row in self.rows if row.cleaned_data]


class HttpForm(RowsForm):
    method = forms.ChoiceField(label=_("Method"), choices=[(m, m) for m in METHODS])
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

    def shown(self) -> dict[str, Any]:
        return super().shown() | {"headers": "\n".join(map(": ".join, self.before.headers.items()))}

    def fill_in(self, command: curl.CurlCommand) -> None:
        """Shows a command in place of what was posted, but for the name and the description."""
        typed = {name: self[name].data for name in ("name", "description") if self[name].data}
        forms.Form.__init__(self, initial=command.function | typed)
        self.rows, self.auth = (
            Rows(initial=command.rows, prefix="rows"),
            AuthForm(initial=command.auth),
        )

    def clean_headers(self) -> dict[str, str]:
        headers = {}
        for line in filter(str.strip, self.cleaned_data["headers"].splitlines()):
            name, _colon, value = (part.strip() for part in line.partition(":"))
            validator(check_header)(name)
            if not (name and value and value.isascii() and value.isprintable()):
                raise ValidationError(_("Write each as Name: value, in ASCII."))
            headers[name] = value
        return headers

    def declared(self, kept: dict[str, Any]) -> HttpFunction:
        cleaned = self.cleaned_data | {"body": self.cleaned_data["body"] or "json"}
        same_method = self.before and self.before.method == cleaned["method"]
        confirm = self.before.confirm if same_method else None
        return HttpFunction(parameters=self.parameter_schema(), confirm=confirm, **cleaned | kept)


class PythonForm(RowsForm):
    code = forms.CharField(
        label=_("Body"),
        max_length=CODE_LENGTH,
        strip=False,
        help_text=_(
            "Each parameter is a variable. The model gets what you return or print. It runs in the "
            "sandbox, with numpy and pandas, and with no network."
        ),
        widget=forms.Textarea(
            {
                "rows": 10,
                "class": "mono",
                "spellcheck": "false",
                "placeholder": "return width * height",
            }
        ),
    )

    why_not = staticmethod(pool.why_not)

    def clean_code(self) -> str:
        code = textwrap.dedent(self.cleaned_data["code"].replace("\r\n", "\n"))
        try:
            ast.parse(code)
        except SyntaxError as error:
            raise ValidationError(
                _("Line %(line)s: %(why)s") % {"line": error.lineno, "why": error.msg}
            ) from None
        except (RecursionError, MemoryError):
            raise ValidationError(_("It is nested too deeply.")) from None
        return code

    def declared(self, kept: dict[str, Any]) -> PythonFunction:
        try:
            return PythonFunction(parameters=self.parameter_schema(), **self.cleaned_data | kept)
        except pydantic.ValidationError as error:
            raise ValidationError(str(error.errors()[0]["ctx"]["error"])) from None


class ClientForm(RowsForm):
    def declared(self, kept: dict[str, Any]) -> ClientFunction:
        strict = self.before and self.before.strict
        return ClientFunction(
            parameters=self.parameter_schema(), strict=strict, **self.cleaned_data | kept
        )
