"""The events that a run publishes while it works, and the interface of what carries them."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from builder.providers.deltas import Delta, TextDelta, ThinkingDelta, ToolArgumentsDelta
from builder.providers.types import Phase

# After a silence this long, a follower is given an empty batch.
QUIET_SECONDS = 3
# The events of a run that nobody closes are kept for this long after the last of them.
OPEN_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class AnswerStarted:
    """The deltas that follow are this step's, and its text is the answer."""

    step_id: str


@dataclass(frozen=True, slots=True)
class PhaseBegan:
    """A model's step is now waiting for something else. Until the first of these, it reads."""

    step_id: str
    phase: Phase


@dataclass(frozen=True, slots=True)
class ToolOutput:
    """Text that a running tool has printed."""

    step_id: str
    text: str


@dataclass(frozen=True, slots=True)
class Changed:
    """The run or its steps have changed in the database."""


LiveEvent = Delta | AnswerStarted | PhaseBegan | ToolOutput | Changed


def has_text(event: LiveEvent) -> bool:
    kinds = (TextDelta, ThinkingDelta, ToolArgumentsDelta, ToolOutput)
    return isinstance(event, kinds) and bool(event.text)


class DeltaNumber(NamedTuple):
    """Where a delta comes among those of its run, by which a follower notices a lost one."""

    # The epoch of the lease under which it was written.
    epoch: int
    # 0 for a `Reset`, and counted from there.
    since_reset: int


class Bus(Protocol):
    """Carries the events of each run from its worker to whoever follows it."""

    def publish(self, run_id: str, event: LiveEvent, number: DeltaNumber | None = None) -> None:
        """Sends an event. It never blocks, and may be called from any thread."""

    def close(self, run_id: str) -> None:
        """Wakes the followers of a run that has ended or waits, and forgets its events."""

    def forget(self, run_id: str) -> None:
        """Forgets the events of a run that this process has given up without ending it."""

    def follow(self, run_id: str) -> AsyncGenerator[list[LiveEvent]]:
        """All events so far, then new ones. An empty batch means: look at the database."""

    def problem(self) -> str:
        """Why the bus cannot be used, if it cannot."""
