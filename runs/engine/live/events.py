from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Protocol

QUIET_SECONDS = 3
# The events of a run that nobody closes are kept for this long after the last of them.
OPEN_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class Event:
    """`text`, `thinking` and `call NAME` carry what the model wrote, and `reset` voids those so
    far. `speaking STEP` says whose they are. `output STEP` carries what a tool printed. `changed`
    says that the run or its steps have changed in the database."""

    kind: str
    text: str = ""
    # For what the model wrote: the run's epoch, and how many events have come since the reset.
    place: tuple[int, int] | None = None


class Bus(Protocol):
    def publish(self, run_id: str, event: Event) -> None:
        """Never blocks, and may be called from any thread."""

    def close(self, run_id: str) -> None:
        """The run has ended or waits: wakes its followers, and forgets its events."""

    def forget(self, run_id: str) -> None:
        """This process has given the run up without ending it, and need not keep its events."""

    def follow(self, run_id: str) -> AsyncGenerator[list[Event]]:
        """All events so far, then new ones. An empty batch means: look at the database."""

    def problem(self) -> str:
        """Why the bus cannot be used, if it cannot."""
