"""The bus of a single process."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator

from runs.engine.live.events import OPEN_SECONDS, QUIET_SECONDS, Changed, DeltaNumber, LiveEvent


class Subscriber:
    """One follower of a run, with the events that it has yet to read."""

    def __init__(self, backlog: list[LiveEvent]) -> None:
        self.loop = asyncio.get_running_loop()
        self.unread = backlog
        self.arrived = asyncio.Event()


class MemoryBus:
    """A `Bus` that keeps each open run's events in a list. It loses none, so needs no numbers."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._logs: dict[str, list[LiveEvent]] = {}
        self._last_heard: dict[str, float] = {}
        # Those closed lately, so that a follower who comes just too late need not wait to know.
        self._closed: deque[str] = deque(maxlen=500)
        self._subscribers: dict[str, list[Subscriber]] = {}

    def publish(self, run_id: str, event: LiveEvent, number: DeltaNumber | None = None) -> None:
        with self._lock:
            if run_id not in self._logs:
                self._expire()
                self._logs[run_id] = []
            self._logs[run_id].append(event)
            self._last_heard[run_id] = time.monotonic()
            for subscriber in self._subscribers.get(run_id, []):
                subscriber.unread.append(event)
                if len(subscriber.unread) == 1:
                    subscriber.loop.call_soon_threadsafe(subscriber.arrived.set)

    def close(self, run_id: str) -> None:
        self.publish(run_id, Changed())
        with self._lock:
            self._drop(run_id)
            self._closed.append(run_id)

    def forget(self, run_id: str) -> None:
        with self._lock:
            self._drop(run_id)

    async def follow(self, run_id: str) -> AsyncGenerator[list[LiveEvent]]:
        with self._lock:
            backlog = list(self._logs.get(run_id, []))
            if run_id in self._closed:
                backlog.insert(0, Changed())
            subscriber = Subscriber(backlog)
            self._subscribers.setdefault(run_id, []).append(subscriber)
        try:
            while True:
                if not subscriber.unread:
                    alarm = subscriber.loop.call_later(QUIET_SECONDS, subscriber.arrived.set)
                    await subscriber.arrived.wait()
                    alarm.cancel()
                with self._lock:
                    batch = subscriber.unread
                    subscriber.unread = []
                    subscriber.arrived.clear()
                yield batch
        finally:
            with self._lock:
                self._subscribers[run_id].remove(subscriber)
                if not self._subscribers[run_id]:
                    del self._subscribers[run_id]

    def problem(self) -> str:
        return ""

    def _expire(self) -> None:
        """Drops the logs that nobody will close, as when a tool prints after its run has ended."""
        since = time.monotonic() - OPEN_SECONDS
        for run_id in [run_id for run_id, at in self._last_heard.items() if at < since]:
            self._drop(run_id)

    def _drop(self, run_id: str) -> None:
        self._logs.pop(run_id, None)
        self._last_heard.pop(run_id, None)
