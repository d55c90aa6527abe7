"""Streams read and write in larger batches the more of them are open, so that a crowd costs
little more than a few people. The first words never wait."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

MAX_PAUSE_SECONDS = 0.5


class StreamPacer:
    def __init__(self, seconds_a_stream: float) -> None:
        self._seconds, self._open = seconds_a_stream, set[object]()

    @contextmanager
    def joined(self) -> Iterator[None]:
        self._open.add(token := object())
        try:
            yield
        finally:
            self._open.remove(token)

    async def pause(self, least: float = 0) -> None:
        if seconds := max(min((len(self._open) - 1) * self._seconds, MAX_PAUSE_SECONDS), least):
            await asyncio.sleep(seconds)
