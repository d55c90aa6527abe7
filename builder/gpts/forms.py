"""The editor's form of a draft."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from builder.flows.nodes import ARCHITECTURE_KINDS, MAX_ROUNDS
from builder.gpts import spec as limits
from builder.gpts import tool_catalog
from builder.gpts.models import GPT
from builder.lib.ids import new_id
from builder.providers.models import Model

PLAIN_FIELDS = ("name", "description", "instructions", "model", "open_files", "tools")


class StaleDraft(Exception):
    """Another tab has saved the draft since this form was filled."""


class StartersField(forms.CharField):
    def __init__(self) -> None:
        widget = forms.Textarea({"rows": 3, "placeholder": _("One on each line")})
        super().__init__(label=_("Conversation starters"), required=False, widget=widget)

    def clean(self, value: Any) -> list[str]:
        starters = [line.strip() for line in super().clean(value).splitlines() if line.strip()]
        longest = max(map(len, starters), default=0)
        if len(starters) > limits.MAX_STARTERS or longest > limits.MAX_STARTER_LENGTH:
            message = _("Give at most %(count)s, of up to %(length)s characters each.")
            length = f"{limits.MAX_STARTER_LENGTH:,}"
            raise ValidationError(message % {"count": limits.MAX_STARTERS, "length": length})
        return starters


class DraftForm(forms.Form):
    """The fields that the editor saves as they are typed."""

    revision = forms.IntegerField(widget=forms.HiddenInput)
    tab = forms.CharField(widget=forms.HiddenInput, max_length=40)
    name = forms.CharField(
        label=_("Name"),
        required=False,
        max_length=limits.MAX_NAME_LENGTH,
        widget=forms.TextInput({"placeholder": _("Name your GPT"), "autocomplete": "off"}),
    )
    description = forms.CharField(
        label=_("Description"),
        required=False,
        max_length=limits.MAX_DESCRIPTION_LENGTH,
        widget=forms.TextInput({"placeholder": _("A line about what it does")}),
    )
    instructions = forms.CharField(
        label=_("Instructions"),
        required=False,
        max_length=limits.MAX_INSTRUCTIONS_LENGTH,
        widget=forms.Textarea(
            {"rows": 7, "placeholder": _("What does it do? How should it behave?")}
        ),
    )
    starters = StartersField()
    model = forms.CharField(label=_("Model"), required=False, max_length=220, widget=forms.Select)
    max_steps = forms.IntegerField(label=_("Step limit"), min_value=1, max_value=MAX_ROUNDS)
    # The kind of architecture.
    rung = forms.ChoiceField(choices={kind: kind for kind in ARCHITECTURE_KINDS}, required=False)
    open_files = forms.BooleanField(
        label=_("Let everyone who uses it open the files"),
        help_text=_(
            "They can then see whole pages, download files and have the GPT read them through. "
            "Otherwise they see only the passages that it cites."
        ),
        required=False,
        widget=forms.CheckboxInput({"form": "draft"}),
    )
    tools = forms.MultipleChoiceField(
        choices={name: name for name in tool_catalog.SWITCHES}, required=False
    )

    def __init__(self, gpt: GPT, data: QueryDict | None = None) -> None:
        spec = gpt.spec
        initial = spec.model_dump(include=set(PLAIN_FIELDS)) | {
            "starters": "\n".join(" ".join(starter.split()) for starter in spec.starters),
            "max_steps": spec.architecture.max_steps,
            "revision": gpt.revision,
            "tab": new_id(""),
        }
        super().__init__(data, initial=initial)
        self.gpt = gpt
        self.fields["model"].widget.choices = _model_choices(spec.model)

    def clean_instructions(self) -> str:
        return str(self.cleaned_data["instructions"]).replace("\r\n", "\n")

    def save(self) -> None:
        cleaned = self.cleaned_data
        gpt = self.gpt
        with gpt.editing() as spec:
            # A tab whose last save got no reply is a revision behind, but has missed nothing.
            if cleaned["revision"] != gpt.revision and cleaned["tab"] != gpt.saved_by:
                raise StaleDraft
            for field in (*PLAIN_FIELDS, "starters"):
                setattr(spec, field, cleaned[field])
            spec.architecture = spec.architecture.switched_to(
                cleaned["rung"] or spec.architecture.kind
            )
            spec.architecture.max_steps = cleaned["max_steps"]
            gpt.revision += 1
            gpt.saved_by = cleaned["tab"]


def _model_choices(chosen: str) -> list[tuple[str, Any]]:
    default = Model.objects.default()
    first = _("Default (%(name)s)") % {"name": default.label} if default else _("None is set up")
    labels = list(Model.objects.values_list("label", flat=True))
    choices = [("", first), *((label, label) for label in labels)]
    if chosen and chosen not in labels:
        choices.append((chosen, _("%(name)s (not set up here)") % {"name": chosen}))
    return choices
