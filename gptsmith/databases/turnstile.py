"""Threads that have work to do take turns, by way of their connections.

Each query lets go of Python's lock, and with a hundred threads after it, passing it round costs
as much as the work. A thread has a connection just while it works, so it waits for the thread
before it to give its own back, or to have had it for a while.
"""

import threading

MAX_WAIT_SECONDS = 0.02

_line = threading.Lock()
_last = threading.Event()
_last.set()


def enter() -> threading.Event:
    """Set the event to leave."""
    global _last
    with _line:
        _last.wait(MAX_WAIT_SECONDS)
        _last = threading.Event()
        return _last
