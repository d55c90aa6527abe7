"""The function that calls another GPT, which the engine runs."""

from collections import Counter
from typing import Any, Literal, cast

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from builder.functions.action import Action, Answerer
from builder.functions.base import SingleFunction
from builder.functions.forms.approval import ApprovalForm
from builder.functions.kinds import FunctionKind
from builder.functions.names import unique
from builder.functions.schema import MAX_DESCRIPTION_LENGTH


class GptFunction(SingleFunction):
    """Another GPT, which gets one message and answers it."""

    kind: Literal["gpt"] = "gpt"
    url: Literal[""] = ""
    gpt: str = Field(max_length=40)

    unscrubbed_fields = (*SingleFunction.unscrubbed_fields, "gpt")

    @property
    def parameters(self) -> dict[str, Any]:
        message = {"type": "string", "description": "All that it needs to know."}
        return {"type": "object", "properties": {"message": message}, "required": ["message"]}

    @property
    def called_gpt(self) -> str:
        return self.gpt

    @property
    def summary(self) -> str:
        return gettext("Asks another GPT")

    def action(self) -> Action:
        return Action(
            name=self.name,
            description=f"{self.name}: {self.description}",
            parameters=self.parameters,
            method="GPT",
            # The other GPT's own functions ask for themselves.
            read_only=True,
            confirm=False,
            answerer=Answerer.GPT,
        )


class GptFunctionForm(ApprovalForm):
    model = GptFunction
    starts_asking = False
    introduction = _(
        "It gets one message, answers with its own published instructions, knowledge and "
        "actions, and its steps show in the chat."
    )

    gpt = forms.ChoiceField(
        label=_("GPT"),
        help_text=_("Only published GPTs are listed."),
        widget=forms.Select({"autofocus": True}),
    )
    description = forms.CharField(
        label=_("When to ask it"),
        max_length=MAX_DESCRIPTION_LENGTH,
        required=False,
        help_text=_("If empty: its own description."),
        widget=forms.Textarea({"rows": 2}),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._gpts = self.editor.callable_gpts()
        field = cast(forms.ChoiceField, self.fields["gpt"])
        counts = Counter(gpt.name for gpt in self._gpts.values())
        field.choices = [
            (pk, gpt.name if counts[gpt.name] == 1 else f"{gpt.name} ({pk})")
            for pk, gpt in self._gpts.items()
        ]

    def warning(self) -> str:
        if self._gpts:
            return ""
        return gettext("There is no other published GPT to ask. Publish one, then come back.")

    def build(self, **common: Any) -> GptFunction:
        pk = self.cleaned_data["gpt"]
        gpt = self._gpts[pk]
        return GptFunction(
            name=unique(gpt.name, self.editor.taken_names),
            description=self.cleaned_data["description"] or gpt.description,
            gpt=pk,
            **common,
        )


KIND = FunctionKind(
    model=GptFunction,
    form=GptFunctionForm,
    label=_("Ask another GPT"),
    hint=_("Hand a question to a GPT that knows more about it."),
    icon="spark",
)
