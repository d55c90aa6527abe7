"""The form of a function that is one action, with a row for each parameter."""

from dataclasses import replace
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.functions.action import Action
from builder.functions.base import ActionRename, BaseFunction
from builder.functions.forms.approval import ApprovalForm
from builder.functions.forms.parameters import (
    ParameterForm,
    ParameterRows,
    fixed_row_values,
    row_values,
)
from builder.functions.schema import MAX_DESCRIPTION_LENGTH, MAX_NAME_LENGTH


class SingleForm(ApprovalForm):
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
        help_text=_("The model reads this to decide when to use the action."),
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
        is_unchanged = self.before and self.before.name == name
        if name in self.editor.taken_names and not is_unchanged:
            raise ValidationError(_("Another action has this name."))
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
        rows = [row for row in self._filled_rows() if row.is_fixed]
        fixed = {row.cleaned_data["name"]: row.fixed_value() for row in rows}
        return super().build(parameters=self._parameter_schema(), fixed=fixed, **common)

    def renames(self, function: BaseFunction) -> list[ActionRename]:
        rows = [row.cleaned_data for row in self._open_rows()]
        names = {row["name"] for row in rows}
        # A name that no row has any more stays a parameter while the URL has a place for it.
        staying = function.items[0].parameters["properties"].keys() - names
        parameters = {
            row["was"]: row["name"] for row in rows if row["was"] and row["was"] not in staying
        }
        return [replace(rename, parameters=parameters) for rename in super().renames(function)]

    def samples(self, action: Action) -> dict[str, Any]:
        rows = [row for row in self._open_rows() if row.cleaned_data["sample"]]
        return {row.cleaned_data["name"]: row.sample_value() for row in rows}

    def _saved_rows(self) -> list[dict[str, Any]]:
        required = self._saved_schema.get("required", [])
        rows = [
            row_values(schema) | {"name": name, "was": name, "required": name in required}
            for name, schema in self._saved_schema.get("properties", {}).items()
        ]
        if self.before:
            for name, value in self.before.fixed.items():
                rows.append(fixed_row_values(value) | {"name": name, "required": True})
        return rows

    def _parameter_schema(self) -> dict[str, Any]:
        properties = {}
        required = []
        saved = self._saved_schema.get("properties", {})
        for row in self._open_rows():
            name = row.cleaned_data["name"]
            properties[name] = row.schema(saved.get(row.cleaned_data["was"] or name))
            if row.cleaned_data["required"]:
                required.append(name)
        return self._saved_schema | {"properties": properties, "required": required}

    def _open_rows(self) -> list[ParameterForm]:
        """The rows whose values the model decides."""
        return [row for row in self._filled_rows() if not row.is_fixed]

    def _filled_rows(self) -> list[ParameterForm]:
        return [row for row in self.rows if row.cleaned_data]
