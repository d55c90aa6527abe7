"""Makes streams read and write in larger batches, the more of them are open.

So a crowd costs little more than a few people. The first words never wait.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

MAX_PAUSE_SECONDS = 0.5


class StreamPacer:
    """Counts the open streams of one kind, and has each pause for longer the more there are."""

    def __init__(self, seconds_per_stream: float) -> None:
        self._seconds_per_stream = seconds_per_stream
        # A set, and not a number, so that threads can change it without a lock.
        self._open_streams: set[object] = set()

    @contextmanager
    def open_stream(self) -> Iterator[None]:
        """Counts one more stream as open, until the block ends."""
        stream = object()
        self._open_streams.add(stream)
        try:
            yield
        finally:
            self._open_streams.remove(stream)

    async def pause(self, min_seconds: float = 0) -> None:
        """Waits between two batches. A stream that is alone waits only `min_seconds`."""
        other_streams = len(self._open_streams) - 1
        seconds = min(other_streams * self._seconds_per_stream, MAX_PAUSE_SECONDS)
        seconds = max(seconds, min_seconds)
        if seconds:
            await asyncio.sleep(seconds)
