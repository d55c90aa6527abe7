"""The interface through which an architecture acts. The engine carries it out."""

from dataclasses import dataclass
from typing import Any, Protocol

from builder.providers.types import ChatMessage, ModelResponse, ToolCall, ToolDefinition


@dataclass(frozen=True)
class StepOrigin:
    """Why a step is taken: the builder's name for it, and whether it was the model's choice."""

    label: str = ""
    by_model: bool = True


@dataclass(frozen=True)
class Observation:
    """What came of a tool call."""

    call: ToolCall
    # What the model is told, and the same as a person would want it.
    text: str
    plain: str
    failed: bool
    # The person did not allow it, or did not sign in.
    denied: bool = False
    # It was sent and no reply came, so it may have been carried out.
    unknown: bool = False


class Context(Protocol):
    """All that an architecture can do.

    An architecture runs from the top each time its run wakes up. `place` names a call's position
    in the flow; a call whose place is in the journal returns what it returned before.
    """

    @property
    def question(self) -> str: ...

    def call_model(
        self, place: str, scratchpad: list[ChatMessage], *, offer_tools: bool
    ) -> ModelResponse:
        """Asks the model, with the instructions and the conversation before the scratchpad."""

    def give_task(
        self,
        place: str,
        origin: StepOrigin,
        task: list[str],
        schema: dict[str, Any] | None = None,
        *,
        speaks: bool = False,
    ) -> ModelResponse:
        """Sets the model a task, in pieces of which the longest are cut to fit. If it `speaks`,
        what it writes is the answer."""

    def call_tools(
        self, place: str, calls: list[ToolCall], origin: StepOrigin | None = None
    ) -> list[Observation]:
        """Runs calls together and returns their results. Pauses the run if one needs a person."""

    def find_tool(self, name: str) -> ToolDefinition | None:
        """The definition of the tool that the builder knows by this name."""

    def record_rule(self, place: str, origin: StepOrigin, text: str) -> None:
        """Shows which way a rule went."""
