from dataclasses import dataclass
from typing import Protocol

from builder.providers.turns import Call, ChatMessage, Turn


@dataclass(frozen=True)
class Observation:
    call: Call
    text: str
    failed: bool


class Context(Protocol):
    """All that an architecture can do.

    An architecture runs from the top each time its run wakes up. `place` names a call's position
    in the flow; a call whose place is in the journal returns what it returned before.
    """

    def model(self, place: str, scratchpad: list[ChatMessage], *, tools: bool) -> Turn:
        """Asks the model, with the instructions and the conversation before the scratchpad."""

    def tools(self, place: str, calls: list[Call]) -> list[Observation]:
        """Runs calls together and returns their results. Pauses the run if one needs a person."""
