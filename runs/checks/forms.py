"""The forms of a check, and of the variants to compare."""

import json
import re
from typing import Any

import pydantic
from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from builder.flows import labels
from builder.gpts.checks import MAX_ASK_LENGTH, Check, ExpectedCall
from builder.gpts.spec import Spec
from builder.providers.models import Model
from runs.checks.runner import MAX_TRIALS
from runs.engine import specs

NO_CALLS = ("none", "无")
SPEAKER = re.compile(r"^(User|GPT)[:：] ?", re.MULTILINE)


def _lines(label: Any, help_text: Any = "", example: str = "") -> forms.CharField:
    widget = forms.Textarea({"rows": 2, "placeholder": example})
    return forms.CharField(label=label, required=False, help_text=help_text, widget=widget)


class CheckForm(forms.Form):
    """One check, with each of its lists as lines of text."""

    ask = forms.CharField(
        label=_("Question"),
        max_length=MAX_ASK_LENGTH,
        widget=forms.Textarea({"rows": 2, "autofocus": True}),
    )
    contains = _lines(_("The answer contains"), _("One text on each line."))
    lacks = _lines(_("The answer lacks"), _("One text on each line."))
    calls = _lines(
        _("It calls"),
        _("A function on each line, with any arguments; or “none”."),
        'order_status {"id": 1042}',
    )
    cites = _lines(_("It cites"), _("A file's name on each line."))
    judge = _lines(_("A model judges that"), _("Model-judged, so it can be wrong itself."))
    replies = _lines(
        _("Replies of functions that would change something"),
        _("A check never calls those. Give a name and its reply on each line."),
        'refund {"refunded": true}',
    )
    before = _lines(_("Earlier turns"), _("Start each with “User:” or “GPT:”."))

    @classmethod
    def showing(cls, check: Check) -> "CheckForm":
        calls = [_call_as_line(call) for call in check.calls or []]
        if check.calls == []:
            calls = [NO_CALLS[0]]
        replies = [
            f"{name} {' '.join(reply.splitlines())}" for name, reply in check.replies.items()
        ]
        turns = [f"User: {turn.user}\nGPT: {turn.assistant}" for turn in check.before]
        initial = {
            "ask": check.ask,
            "contains": "\n".join(check.contains),
            "lacks": "\n".join(check.lacks),
            "calls": "\n".join(calls),
            "cites": "\n".join(check.cites),
            "judge": check.judge,
            "replies": "\n".join(replies),
            "before": "\n".join(turns),
        }
        return cls(initial=initial)

    def clean_calls(self) -> list[dict[str, Any]] | None:
        """The expected calls: None where any will do, and an empty list where none may be made."""
        lines = _split(self.cleaned_data["calls"])
        if not lines:
            return None
        if len(lines) == 1 and lines[0].lower() in NO_CALLS:
            return []
        calls = []
        for line in lines:
            name, brace, rest = line.partition("{")
            try:
                arguments = json.loads(brace + rest or "{}")
            except (ValueError, RecursionError):
                raise ValidationError(_("Write the arguments as JSON, after the name.")) from None
            calls.append({"name": name.strip(), "arguments": arguments})
        return calls

    def clean_replies(self) -> dict[str, str]:
        replies = {}
        for line in _split(self.cleaned_data["replies"]):
            name, _space, reply = line.partition(" ")
            replies[name] = reply.strip()
        return replies

    def clean_before(self) -> list[dict[str, str]]:
        text = self.cleaned_data["before"].replace("\r\n", "\n")
        preamble, *parts = [part.strip() for part in SPEAKER.split(text)]
        speakers = parts[::2]
        texts = parts[1::2]
        if preamble or speakers != ["User", "GPT"] * (len(speakers) // 2):
            raise ValidationError(_("Write “User:” and “GPT:” by turns, and end with “GPT:”."))
        turns = zip(texts[::2], texts[1::2], strict=True)
        return [{"user": question, "assistant": answer} for question, answer in turns]

    def clean(self) -> None:
        if self.errors:
            return
        lists = {name: _split(self.cleaned_data[name]) for name in ("contains", "lacks", "cites")}
        try:
            self.check = Check.model_validate(self.cleaned_data | lists)
        except pydantic.ValidationError as error:
            message = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ValidationError(message) from None


def _model_choices() -> list[tuple[str, str]]:
    return [(model.label, model.label) for model in Model.objects.all()]


class CompareForm(forms.Form):
    """The architectures and the models to compare. Each pair of them is one variant."""

    rungs = forms.MultipleChoiceField(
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
    repeats = forms.IntegerField(label=_("Runs of each check"), min_value=1, max_value=10)

    def __init__(self, spec: Spec, data: QueryDict | None) -> None:
        initial = {
            "rungs": list({"single", "router", spec.architecture.kind}),
            "models": [specs.model_label(spec)],
            "repeats": 3,
        }
        super().__init__(data, initial=initial)
        self.spec = spec

    def clean(self) -> None:
        if self.errors:
            return
        if not self.cleaned_data["models"] and self.cleaned_data["rungs"] != ["code"]:
            raise ValidationError(_("Choose a model."))
        faults = [fault for variant in self.variants() for fault in variant.faults()]
        if faults:
            raise ValidationError(faults)
        if self.runs > MAX_TRIALS:
            message = _("A comparison has at most %(limit)s runs.")
            raise ValidationError(message % {"limit": f"{MAX_TRIALS:,}"})

    @property
    def runs(self) -> int:
        return int(len(self.variants()) * len(self.spec.checks) * self.cleaned_data["repeats"])

    def variants(self) -> list[Spec]:
        variants = []
        for kind in self.cleaned_data["rungs"]:
            architecture = self.spec.architecture.switched_to(kind)
            # Plain code calls no model, so it is run only once.
            model_labels = [self.spec.model] if kind == "code" else self.cleaned_data["models"]
            for label in model_labels:
                changes = {"architecture": architecture, "model": label}
                variants.append(self.spec.model_copy(update=changes))
        return variants


def _call_as_line(call: ExpectedCall) -> str:
    arguments = json.dumps(call.arguments, ensure_ascii=False) if call.arguments else ""
    return f"{call.name} {arguments}"


def _split(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
