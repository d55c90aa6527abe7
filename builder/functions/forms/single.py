"""The form of a function that is one action, with a row for each parameter."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.functions.action import Action
from builder.functions.base import BaseFunction
from builder.functions.forms.base import FunctionForm
from builder.functions.forms.parameters import ParameterForm, ParameterRows, row_values
from builder.functions.schema import MAX_DESCRIPTION_LENGTH, MAX_NAME_LENGTH


class SingleForm(FunctionForm):
    """The name, description and parameters of a `SingleFunction`. A subclass adds its fields."""

    dialog_template = "functions/single.html"

    name = forms.CharField(
        label=_("Name"),
        max_length=MAX_NAME_LENGTH,
        widget=forms.TextInput({"placeholder": "order_status", "autofocus": True}),
    )
    description = forms.CharField(
        label=_("Description"),
        max_length=MAX_DESCRIPTION_LENGTH,
        required=False,
        help_text=_("The model reads this to decide when to call the function."),
        widget=forms.Textarea({"rows": 2}),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._saved_schema: dict[str, Any] = {"properties": {}, "required": []}
        if self.before:
            self._saved_schema = self.before.parameters
        if self.is_bound:
            self.rows = ParameterRows(self.data, prefix="rows")
        else:
            self.rows = ParameterRows(initial=self._saved_rows(), prefix="rows")

    def own_fields(self) -> list[forms.BoundField]:
        """The fields that a subclass adds, which the dialog shows under the parameters."""
        return [field for field in self if field.name not in SingleForm.base_fields]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name in self.editor.taken_names:
            raise ValidationError(_("Another function has this name."))
        return name

    def problems(self) -> list[str]:
        problems = [*super().problems(), *map(str, self.rows.non_form_errors())]
        for row in self.rows:
            name = row["name"].data or _("A parameter")
            for field in row:
                problems += [f"{name}, {field.label}: {error}" for error in field.errors]
        if problems:
            return problems
        names = [row.cleaned_data["name"] for row in self._filled_rows()]
        if len(set(names)) < len(names):
            return [str(_("Two parameters have the same name."))]
        return []

    def build(self, **common: Any) -> BaseFunction:
        return super().build(parameters=self._parameter_schema(), **common)

    def samples(self, action: Action) -> dict[str, Any]:
        rows = [row for row in self._filled_rows() if row.cleaned_data["sample"]]
        return {row.cleaned_data["name"]: row.sample_value() for row in rows}

    def _saved_rows(self) -> list[dict[str, Any]]:
        required = self._saved_schema.get("required", [])
        return [
            row_values(schema) | {"name": name, "required": name in required}
            for name, schema in self._saved_schema.get("properties", {}).items()
        ]

    def _parameter_schema(self) -> dict[str, Any]:
        properties = {}
        required = []
        for row in self._filled_rows():
            name = row.cleaned_data["name"]
            properties[name] = row.schema(self._saved_schema.get("properties", {}).get(name))
            if row.cleaned_data["required"]:
                required.append(name)
        return self._saved_schema | {"properties": properties, "required": required}

    def _filled_rows(self) -> list[ParameterForm]:
        return [row for row in self.rows if row.cleaned_data]
