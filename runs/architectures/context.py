"""The interface through which an architecture acts. The engine carries it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from builder.providers.types import ChatMessage, ModelResponse, ToolCall, ToolDefinition


@dataclass(frozen=True)
class StepOrigin:
    """Why a step is taken: the name of its flow node, and whether the model chose it."""

    label: str = ""
    by_model: bool = True

    @property
    def is_in_flow(self) -> bool:
        return bool(self.label)


@dataclass(frozen=True)
class Observation:
    """What came of a tool call."""

    call: ToolCall
    # The result as the model reads it.
    text: str
    # The result as a person would read it.
    plain: str
    failed: bool
    # The person did not allow the call, or did not sign in.
    denied: bool = False
    # The call was sent and no reply came, so it may have been carried out.
    unknown: bool = False
    # The pictures in the result, as data URLs.
    pictures: Sequence[str] = ()
    # Whether it found anything that can be cited, and whether some of that is a spreadsheet's rows.
    has_sources: bool = False
    has_rows: bool = False
    # The rest of what can be cited, as the model reads it.
    without_rows: str = ""

    def as_message(self) -> ChatMessage:
        return self.call.result_message(self.text, self.pictures)


class Context(Protocol):
    """All that an architecture can do.

    An architecture runs from the top each time its run wakes up. `place` names a call's position
    in the flow; a call whose place is in the journal returns what it returned before.
    """

    @property
    def question(self) -> str:
        """The text of the message that the run answers."""

    @property
    def earlier_questions(self) -> list[str]:
        """The texts of the user's messages before that one, the oldest first."""

    @property
    def needs_tool_calling(self) -> bool:
        """Whether a model that cannot call tools would miss part of what it is meant to do."""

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
        """Sets the model a task, with no tools.

        The task comes in pieces, of which the longest are cut to fit the model's context. With
        `speaks`, what the model writes is the answer.
        """

    def call_tools(
        self, place: str, calls: list[ToolCall], origin: StepOrigin | None = None
    ) -> list[Observation]:
        """Runs calls together and returns their results. Pauses the run if one needs a person."""

    def find_tool(self, name: str) -> ToolDefinition | None:
        """The definition of the tool that the builder knows by this name."""

    def record_rule(self, place: str, origin: StepOrigin, next_node: str) -> None:
        """Records which way a flow went where the model did not choose, for the trace."""
