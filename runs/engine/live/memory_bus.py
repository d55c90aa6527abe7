"""The bus of a single process."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator

from runs.engine.live.events import OPEN_SECONDS, QUIET_SECONDS, Event


class Subscriber:
    def __init__(self, backlog: list[Event]) -> None:
        self.loop = asyncio.get_running_loop()
        self.unread = backlog
        self.arrived = asyncio.Event()


class MemoryBus:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._logs: dict[str, list[Event]] = {}
        self._last_heard: dict[str, float] = {}
        # Those closed lately, so that a follower who comes just too late need not wait to know.
        self._closed: deque[str] = deque(maxlen=500)
        self._followers: dict[str, list[Subscriber]] = {}

    def publish(self, run_id: str, event: Event) -> None:
        with self._lock:
            if run_id not in self._logs:
                self._expire()
                self._logs[run_id] = []
            self._logs[run_id].append(event)
            self._last_heard[run_id] = time.monotonic()
            for follower in self._followers.get(run_id, []):
                follower.unread.append(event)
                if len(follower.unread) == 1:
                    follower.loop.call_soon_threadsafe(follower.arrived.set)

    def close(self, run_id: str) -> None:
        self.publish(run_id, Event("changed"))
        with self._lock:
            self._drop(run_id)
            self._closed.append(run_id)

    def forget(self, run_id: str) -> None:
        with self._lock:
            self._drop(run_id)

    async def follow(self, run_id: str) -> AsyncGenerator[list[Event]]:
        with self._lock:
            late = [Event("changed")] * (run_id in self._closed)
            follower = Subscriber([*late, *self._logs.get(run_id, [])])
            self._followers.setdefault(run_id, []).append(follower)
        try:
            while True:
                if not follower.unread:
                    alarm = follower.loop.call_later(QUIET_SECONDS, follower.arrived.set)
                    await follower.arrived.wait()
                    alarm.cancel()
                with self._lock:
                    batch, follower.unread = follower.unread, []
                    follower.arrived.clear()
                yield batch
        finally:
            with self._lock:
                self._followers[run_id].remove(follower)
                if not self._followers[run_id]:
                    del self._followers[run_id]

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
