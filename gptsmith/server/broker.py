"""Celery's in-memory broker, woken by each message. Left alone, it would poll.

It is used when there is no Redis. It relies on these private parts of kombu, so check them at
each upgrade of kombu:

- `Channel._put`, which every published message goes through;
- `Transport.cycle`, whose `get` takes a message from the channels in turn, or raises `Empty`;
- `Transport._deliver`, which hands a message to the consumer of its queue.
"""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

_arrived = threading.Event()


class Channel(memory.Channel):
    """A channel that wakes the consumer when a message is published."""

    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        super()._put(queue, message, **kwargs)
        _arrived.set()


class Transport(memory.Transport):
    """A transport whose consumer sleeps until a message is published."""

    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **kwargs: Any) -> None:
        assert self.cycle
        # Cleared before the look, so that a message that comes after it ends the wait.
        _arrived.clear()
        try:
            self.cycle.get(self._deliver, timeout=timeout)
        except Empty:
            _arrived.wait(timeout)
