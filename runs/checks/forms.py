"""The forms of a check, and of the variants to compare."""

from collections.abc import Collection, Mapping
from typing import Any

import pydantic
from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from builder.flows import labels
from builder.gpts.checks import MAX_ASK_LENGTH, MAX_JUDGED_LENGTH, Check
from builder.gpts.spec import Spec
from builder.providers.models import Model
from runs.checks import lines
from runs.checks.runner import MAX_TRIALS
from runs.engine import specs

PROSE_FIELDS = ("ask", "answer", "judge")
LIST_FIELDS = ("contains", "lacks", "cites")


class LinesField(forms.CharField):
    """An optional text of several lines, in which a line break is one character."""

    def __init__(
        self, label: Any, help_text: Any, example: str = "", max_length: int | None = None
    ) -> None:
        widget = forms.Textarea({"rows": 2, "placeholder": example})
        super().__init__(
            label=label, help_text=help_text, widget=widget, max_length=max_length, required=False
        )

    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).replace("\r\n", "\n")


class CheckForm(forms.Form):
    """One check, with each of its lists as lines of text."""

    ask = forms.CharField(
        label=_("Question"),
        max_length=MAX_ASK_LENGTH,
        widget=forms.Textarea({"rows": 2, "autofocus": True}),
    )
    answer = LinesField(
        _("A right answer"),
        _("Other words are fine: a model judges whether the facts agree."),
        max_length=MAX_JUDGED_LENGTH,
    )
    contains = LinesField(_("The answer contains"), _("One text on each line."))
    lacks = LinesField(_("The answer lacks"), _("One text on each line."))
    calls = LinesField(
        _("It calls"),
        _("An action on each line, with any arguments; or “none”."),
        'order_status {"id": 1042}',
    )
    cites = LinesField(_("It cites"), _("A file's name on each line."))
    judge = LinesField(
        _("A model judges that"),
        _("Model-judged, so it can be wrong itself."),
        max_length=MAX_JUDGED_LENGTH,
    )
    replies = LinesField(
        _("Saved replies of actions"),
        _(
            "A check never calls an action that changes something or asks first. Give its name "
            "and its reply on each line."
        ),
        'refund {"refunded": true}',
    )
    before = LinesField(_("Earlier turns"), _("Start each with “User:” or “GPT:”."))

    def __init__(
        self, data: Mapping[str, Any] | None = None, tool_names: Collection[str] = ()
    ) -> None:
        super().__init__(data)
        self._tool_names = tool_names
        self.fields["answer"].widget.attrs["rows"] = 4

    @classmethod
    def showing(cls, check: Check) -> "CheckForm":
        form = cls()
        form.initial = as_texts(check)
        return form

    def clean_calls(self) -> list[dict[str, Any]] | None:
        return lines.read_calls(self.cleaned_data["calls"])

    def clean_replies(self) -> dict[str, str]:
        called = [call["name"] for call in self.cleaned_data.get("calls") or []]
        return lines.read_replies(self.cleaned_data["replies"], {*self._tool_names, *called})

    def clean_before(self) -> list[dict[str, str]]:
        return lines.read_turns(self.cleaned_data["before"])

    def clean(self) -> None:
        if self.errors:
            return
        lists = {name: lines.read_texts(self.cleaned_data[name]) for name in LIST_FIELDS}
        try:
            self.check = Check.model_validate(self.cleaned_data | lists)
        except pydantic.ValidationError as error:
            message = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ValidationError(message) from None


def as_texts(check: Check) -> dict[str, str]:
    """A check as the text of each of its form's fields."""
    return {
        **{name: getattr(check, name) for name in PROSE_FIELDS},
        **{name: lines.write_texts(getattr(check, name)) for name in LIST_FIELDS},
        "calls": lines.write_calls(check.calls),
        "replies": lines.write_replies(check.replies),
        "before": lines.write_turns(check.before),
    }


def _model_choices() -> list[tuple[str, str]]:
    return [(model.label, model.label) for model in Model.objects.all()]


class CompareForm(forms.Form):
    """The architectures and the models to compare. Each pair of them is one variant."""

    architectures = forms.MultipleChoiceField(
        label=_("Architectures"),
        choices={kind: label.name for kind, label in labels.ARCHITECTURES.items()},
        widget=forms.CheckboxSelectMultiple,
    )
    models = forms.MultipleChoiceField(
        label=_("Models"),
        choices=_model_choices,
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    repeats = forms.IntegerField(label=_("Tries of each check"), min_value=1, max_value=10)

    def __init__(self, spec: Spec, data: QueryDict | None) -> None:
        initial = {
            "architectures": list({"single", "router", spec.architecture.kind}),
            "models": [specs.model_label(spec)],
            "repeats": 3,
        }
        super().__init__(data, initial=initial)
        self.spec = spec

    def clean(self) -> None:
        if self.errors:
            return
        if not self.cleaned_data["models"] and self.cleaned_data["architectures"] != ["code"]:
            raise ValidationError(_("Choose a model."))
        faults = [fault for variant in self.variants() for fault in variant.faults()]
        if faults:
            raise ValidationError(faults)
        if self.runs > MAX_TRIALS:
            message = _("A comparison has at most %(limit)s answers.")
            raise ValidationError(message % {"limit": f"{MAX_TRIALS:,}"})

    @property
    def runs(self) -> int:
        return int(len(self.variants()) * len(self.spec.checks) * self.cleaned_data["repeats"])

    def variants(self) -> list[Spec]:
        variants = []
        for kind in self.cleaned_data["architectures"]:
            architecture = self.spec.architecture.switched_to(kind)
            # Plain code calls no model, so it is run only once.
            model_labels = [self.spec.model] if kind == "code" else self.cleaned_data["models"]
            for label in model_labels:
                changes = {"architecture": architecture, "model": label}
                variants.append(self.spec.model_copy(update=changes))
        return variants
