"""When a stream reads its run from the database again."""

import time

from runs.engine import capacity
from runs.engine.live.events import Changed, LiveEvent

# Of all the silent streams of a process together.
RECHECKS_A_SECOND = 50


class Recheck:
    """Is due at each `Changed`, and during a silence, in case that event was lost.

    The more streams are open, the longer a silent one waits, so that together they cost little.
    """

    def __init__(self) -> None:
        self._last = time.monotonic()

    def is_due(self, batch: list[LiveEvent]) -> bool:
        if batch:
            due = any(isinstance(event, Changed) for event in batch)
        else:
            other_streams = capacity.open_count() - 1
            due = time.monotonic() - self._last >= other_streams / RECHECKS_A_SECOND
        if due:
            self._last = time.monotonic()
        return due
