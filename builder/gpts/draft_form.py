"""The editor's form of a draft: its fields, and where each one's value lives in the spec.

`draft_merge` saves it, a value at a time.
"""

import hashlib
import json
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from builder.flows import labels
from builder.flows.nodes import MAX_ROUNDS
from builder.gpts import spec as limits
from builder.gpts.spec import Spec
from builder.gpts.tool_catalog import SWITCHES
from builder.providers import answer_schema
from builder.providers.models import Model

# By a field's name, where the spec has its value.
PATHS = {
    "name": "name",
    "description": "description",
    "instructions": "instructions",
    "starters": "starters",
    "open_files": "open_files",
    "model": "model",
    "temperature": "tuning.temperature",
    "reasoning_effort": "tuning.reasoning_effort",
    "answer_schema": "tuning.response_format",
    "architecture": "architecture.kind",
    "max_steps": "architecture.max_steps",
}
# The checkboxes share the name `tools`, but each is a value of its own.
SWITCH_KEYS = {f"tools.{name}": name for name in SWITCHES}
KEYS = (*PATHS, *SWITCH_KEYS)
EFFORTS = {
    "": _("The model's own"),
    "none": _("No reasoning"),
    "minimal": _("Minimal"),
    "low": _("Low"),
    "medium": _("Medium"),
    "high": _("High"),
    "xhigh": _("Extra high"),
}
TEMPERATURE_RANGE = _("Give a number from 0 to 2, such as 0.7, or leave it empty.")
STEPS_RANGE = _("Give a whole number from 1 to %(limit)s.")


class LineField(forms.CharField):
    def prepare_value(self, value: str) -> str:
        # The API allows line breaks, which a browser would drop.
        return " ".join(value.splitlines())


class InstructionsField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).replace("\r\n", "\n").replace("\r", "\n")


class StartersField(forms.CharField):
    def __init__(self) -> None:
        placeholder = _("Questions that people can tap, one on each line")
        widget = forms.Textarea({"rows": 2, "placeholder": placeholder})
        super().__init__(label=_("Conversation starters"), required=False, widget=widget)

    def prepare_value(self, value: list[str] | str | None) -> str | None:
        if isinstance(value, list):
            return "\n".join(" ".join(starter.splitlines()) for starter in value)
        return value

    def clean(self, value: Any) -> list[str]:
        starters = [line.strip() for line in super().clean(value).splitlines() if line.strip()]
        longest = max(map(len, starters), default=0)
        if len(starters) > limits.MAX_STARTERS or longest > limits.MAX_STARTER_LENGTH:
            message = _("Give at most %(count)s, of up to %(length)s characters each.")
            length = f"{limits.MAX_STARTER_LENGTH:,}"
            raise ValidationError(message % {"count": limits.MAX_STARTERS, "length": length})
        return starters


class StepLimitField(forms.IntegerField):
    def clean(self, value: Any) -> Any:
        try:
            return super().clean(value)
        except ValidationError:
            raise ValidationError(STEPS_RANGE % {"limit": MAX_ROUNDS}) from None


class AnswerSchemaField(forms.Field):
    def prepare_value(self, value: dict[str, Any] | None) -> str:
        return answer_schema.as_text(value)

    def to_python(self, value: Any) -> dict[str, Any] | None:
        try:
            return answer_schema.parse(value)
        except ValueError as error:
            raise ValidationError(str(error)) from None


class DraftForm(forms.Form):
    """The fields that the editor saves as they are typed, filled from a spec.

    It is never bound, as one invalid field must not keep the others from being saved.
    """

    # A fingerprint of each value that the form was filled with, as JSON.
    base = forms.CharField(widget=forms.HiddenInput)
    name = LineField(
        label=_("Name"),
        required=False,
        max_length=limits.MAX_NAME_LENGTH,
        widget=forms.TextInput({"placeholder": _("Name your GPT")}),
    )
    description = LineField(
        label=_("Description"),
        required=False,
        max_length=limits.MAX_DESCRIPTION_LENGTH,
        widget=forms.TextInput({"placeholder": _("A line about what it does")}),
    )
    instructions = InstructionsField(
        label=_("Instructions"),
        required=False,
        max_length=limits.MAX_INSTRUCTIONS_LENGTH,
        widget=forms.Textarea(
            {"rows": 5, "placeholder": _("What does it do? How should it behave?")}
        ),
    )
    starters = StartersField()
    open_files = forms.BooleanField(
        label=_("Let everyone who uses it open the files"),
        help_text=_(
            "They can then see whole pages, download files and have the GPT read them through. "
            "Otherwise they see only the passages that it cites."
        ),
        required=False,
    )
    model = forms.CharField(label=_("Model"), required=False, max_length=220, widget=forms.Select)
    temperature = forms.FloatField(
        label=_("Temperature"),
        help_text=_("From 0 for steady answers to 2 for varied ones."),
        required=False,
        min_value=0,
        max_value=2,
        error_messages=dict.fromkeys(("invalid", "min_value", "max_value"), TEMPERATURE_RANGE),
        # A number field would send a typing mistake as empty, which clears the setting.
        widget=forms.TextInput({"inputmode": "decimal", "placeholder": EFFORTS[""]}),
    )
    reasoning_effort = forms.CharField(
        label=_("Reasoning effort"),
        help_text=_("For models that think first. More is slower."),
        required=False,
        empty_value=None,
        max_length=40,
        widget=forms.Select,
    )
    answer_schema = AnswerSchemaField(
        label=_("JSON schema for the answer"),
        help_text=_("For answers that a program reads. Leave it empty for answers in words."),
        required=False,
        widget=forms.Textarea(
            {
                "rows": 2,
                "class": "mono",
                "spellcheck": "false",
                "placeholder": '{"type": "object", "properties": {"total": {"type": "number"}}}',
            }
        ),
    )
    architecture = forms.ChoiceField(
        label=_("Architecture"),
        choices={kind: label.name for kind, label in labels.ARCHITECTURES.items()},
    )
    max_steps = StepLimitField(
        label=_("Step limit"),
        help_text=_("How often an Agent may use capabilities and actions before it must answer."),
        min_value=1,
        max_value=MAX_ROUNDS,
    )

    def __init__(self, spec: Spec) -> None:
        super().__init__(initial={name: read(spec, name) for name in PATHS})
        for field in self.fields.values():
            # Most of them stand outside the form's element, between other forms.
            field.widget.attrs["form"] = "draft"
        effort = spec.tuning.reasoning_effort or ""
        self.fields["model"].widget.choices = model_choices(spec.model)
        self.fields["reasoning_effort"].widget.choices = list(
            (EFFORTS | {effort: EFFORTS.get(effort, effort)}).items()
        )
        self.initial["base"] = json.dumps({key: fingerprint(key, shown(spec, key)) for key in KEYS})

    def wording(self, key: str, text: str) -> str:
        """A value as a person reads it, which for a choice is its label."""
        if key in SWITCH_KEYS:
            return text
        choices = getattr(self.fields[key].widget, "choices", [])
        return str(dict(choices).get(text, text))


def label(key: str) -> str:
    if key in SWITCH_KEYS:
        return str(SWITCHES[SWITCH_KEYS[key]].label)
    return str(_field(key).label)


def read(spec: Spec, key: str) -> Any:
    if key in SWITCH_KEYS:
        return SWITCH_KEYS[key] in spec.tools
    return attrgetter(PATHS[key])(spec)


def write(spec: Spec, key: str, value: Any) -> None:
    if key in SWITCH_KEYS:
        is_on = {name: name in spec.tools for name in SWITCHES} | {SWITCH_KEYS[key]: value}
        spec.tools = [name for name in SWITCHES if is_on[name]]
    elif key == "architecture":
        spec.architecture = spec.architecture.switched_to(value)
    else:
        owner, _dot, attribute = PATHS[key].rpartition(".")
        setattr(getattr(spec, owner) if owner else spec, attribute, value)


def shown(spec: Spec, key: str) -> str:
    """The text of a control that is filled from this spec. A ticked checkbox has "on"."""
    return _as_text(key, read(spec, key))


def posted(data: QueryDict, has_all_checkboxes: bool) -> Mapping[str, str]:
    """The text of each control in a request. A browser sends nothing for an unticked checkbox."""
    texts = {key: data.get(key, "") for key in PATHS if key in data}
    if has_all_checkboxes:
        texts.setdefault("open_files", "")
    for key, name in SWITCH_KEYS.items():
        if name in data.getlist("tools"):
            texts[key] = "on"
        elif has_all_checkboxes:
            texts[key] = ""
    return texts


def clean(key: str, text: str) -> Any:
    """The value for a control's text. Raises ValidationError."""
    return _field(key).clean(text)


def fingerprint(key: str, text: str) -> str:
    """A hash that is the same for all spellings of one value, such as 0.5 and 0.50."""
    try:
        text = _as_text(key, clean(key, text))
    except ValidationError:
        # The API can store what the form would refuse, and that must count as untouched.
        text = "\n".join(text.strip().splitlines())
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _field(key: str) -> forms.Field:
    if key in SWITCH_KEYS:
        return forms.BooleanField(required=False)
    return DraftForm.base_fields[key]


def _as_text(key: str, value: Any) -> str:
    prepared = _field(key).prepare_value(value)
    if prepared is None or prepared is False:
        return ""
    if prepared is True:
        return "on"
    return str(prepared)


def model_choices(chosen: str) -> list[tuple[str, Any]]:
    default = Model.objects.default()
    first = _("Default (%(name)s)") % {"name": default.label} if default else _("None is set up")
    names = list(Model.objects.values_list("label", flat=True))
    choices = [("", first), *((name, name) for name in names)]
    if chosen and chosen not in names:
        choices.append((chosen, _("%(name)s (not set up here)") % {"name": chosen}))
    return choices
