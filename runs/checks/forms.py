import json
import re
from typing import Any

import pydantic
from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from builder.flows import labels
from builder.gpts.checks import ASK_LENGTH, Check
from builder.gpts.spec import Spec
from builder.providers.models import Model
from runs.checks.runner import MAX_TRIALS

NONE = ("none", "无")
SPEAKER = re.compile(r"^(User|GPT)[:：] ?", re.MULTILINE)


def _lines(label: Any, help_text: Any = "", example: str = "") -> forms.CharField:
    widget = forms.Textarea({"rows": 2, "placeholder": example})
    return forms.CharField(label=label, required=False, help_text=help_text, widget=widget)


class CheckForm(forms.Form):
    ask = forms.CharField(
        label=_("Question"),
        max_length=ASK_LENGTH,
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
        calls = [
            f"{c.name} {json.dumps(c.arguments, ensure_ascii=False) if c.arguments else ''}"
            for c in check.calls or []
        ]
        lines = {
            **{name: getattr(check, name) for name in ("contains", "lacks", "cites")},
            "calls": NONE[:1] if check.calls == [] else calls,
            "replies": [
                f"{name} {' '.join(reply.splitlines())}" for name, reply in check.replies.items()
            ],
            "before": [f"User: {turn.user}\nGPT: {turn.assistant}" for turn in check.before],
        }
        return cls(
            initial={"ask": check.ask, "judge": check.judge}
            | {k: "\n".join(v) for k, v in lines.items()}
        )

    def clean_calls(self) -> list[dict[str, Any]] | None:
        lines = _split(self.cleaned_data["calls"])
        if len(lines) == 1 and lines[0].lower() in NONE:
            return []
        try:
            parts = [line.partition("{") for line in lines]
            return [
                {"name": n.strip(), "arguments": json.loads(b + rest or "{}")}
                for n, b, rest in parts
            ] or None
        except (ValueError, RecursionError):
            raise ValidationError(_("Write the arguments as JSON, after the name.")) from None

    def clean_replies(self) -> dict[str, str]:
        return {
            name: reply.strip()
            for name, _gap, reply in (
                s.partition(" ") for s in _split(self.cleaned_data["replies"])
            )
        }

    def clean_before(self) -> list[dict[str, str]]:
        start, *parts = map(
            str.strip, SPEAKER.split(self.cleaned_data["before"].replace("\r\n", "\n"))
        )
        if start or parts[::2] != ["User", "GPT"] * (len(parts) // 4):
            raise ValidationError(_("Write “User:” and “GPT:” by turns, and end with “GPT:”."))
        return [{"user": u, "assistant": a} for u, a in zip(parts[1::4], parts[3::4], strict=True)]

    def clean(self) -> None:
        if not self.errors:
            texts = {
                name: _split(self.cleaned_data[name]) for name in ("contains", "lacks", "cites")
            }
            try:
                self.check = Check.model_validate(self.cleaned_data | texts)
            except pydantic.ValidationError as error:
                raise ValidationError(
                    error.errors()[0]["msg"].removeprefix("Value error, ")
                ) from None


class CompareForm(forms.Form):
    rungs = forms.MultipleChoiceField(
        label=_("Architectures"),
        choices={rung: name for rung, (name, _about) in labels.RUNGS.items()},
        widget=forms.CheckboxSelectMultiple,
    )
    models = forms.MultipleChoiceField(
        label=_("Models"), widget=forms.CheckboxSelectMultiple, required=False
    )
    repeats = forms.IntegerField(label=_("Runs of each check"), min_value=1, max_value=10)

    def __init__(self, spec: Spec, data: QueryDict | None) -> None:
        default = Model.objects.default()
        rungs = list({"single", "router", spec.architecture.kind})
        start = {
            "rungs": rungs,
            "models": [spec.model or (default.label if default else "")],
            "repeats": 3,
        }
        super().__init__(data, initial=start)
        self.spec = spec
        self.fields["models"].choices = [(m.label, m.label) for m in Model.objects.all()]  # type: ignore[attr-defined]

    def clean(self) -> None:
        if self.errors:
            return
        if not self.cleaned_data["models"] and self.cleaned_data["rungs"] != ["code"]:
            raise ValidationError(_("Choose a model."))
        if faults := [fault for variant in self.variants() for fault in variant.faults()]:
            raise ValidationError(faults)
        if self.runs > MAX_TRIALS:
            raise ValidationError(_("A comparison has at most 5,000 runs."))

    @property
    def runs(self) -> int:
        return int(len(self.variants()) * len(self.spec.checks) * self.cleaned_data["repeats"])

    def variants(self) -> list[Spec]:
        return [
            self.spec.model_copy(
                update={"architecture": self.spec.architecture.on(rung), "model": model}
            )
            for rung in self.cleaned_data["rungs"]
            for model in ([self.spec.model] if rung == "code" else self.cleaned_data["models"])
        ]


def _split(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.splitlines())))
