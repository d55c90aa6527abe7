"""The client-side function: the program that called the API, or the person, gives its result."""

from typing import Any, Literal

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from builder.functions.action import Action, Answerer
from builder.functions.base import BaseFunction, SingleFunction
from builder.functions.forms.single import SingleForm
from builder.functions.kinds import FunctionKind


class ClientFunction(SingleFunction):
    """A function whose call makes the run wait for its result."""

    kind: Literal["client"] = "client"
    url: Literal[""] = ""
    description: str = Field("", max_length=100_000)
    parameters: dict[str, Any] = {}
    strict: bool | None = None
    # Its call already waits for the asker.
    confirm: None = None

    @property
    def summary(self) -> str:
        return gettext("Your own program answers")

    def action(self) -> Action:
        return Action(
            name=self.name,
            description=self.description,
            parameters=self.parameters,
            method="Client",
            read_only=True,
            confirm=False,
            answerer=Answerer.CLIENT,
        )


class ClientForm(SingleForm):
    model = ClientFunction
    is_carried_out = False
    introduction = _(
        "The answer waits until your program gives the result through the API. In the chat, the "
        "person types it."
    )

    def build(self, **common: Any) -> BaseFunction:
        # Only the API and gpt.yaml set it.
        strict = self.before.strict if self.before else None
        return super().build(strict=strict, **common)


KIND = FunctionKind(
    model=ClientFunction,
    form=ClientForm,
    label=_("Let your own program answer"),
    hint=_("For a GPT that your software uses through the API."),
    icon="person",
)
