"""Hands out sandboxes, a few at a time. Its coroutines run on `builder.lib.event_loop`."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from django.conf import settings
from django.utils.translation import gettext as _

from builder.sandbox import selftest
from builder.sandbox.process import Limits, Sandbox

LIMITS = Limits()

# A run keeps its interpreter while it calls a Python function, so each has a queue of its own.
_queues: defaultdict[str, asyncio.Semaphore] = defaultdict(
    lambda: asyncio.Semaphore(settings.SANDBOXES)
)
# How many sandboxes each holder of a place has open, by its queue and its id.
_open: Counter[tuple[str, int]] = Counter()


class SandboxUnavailable(Exception):
    """This system cannot confine a sandbox. The message says why."""


def unavailable_reason() -> str:
    """Why Python is off, for a person to read; empty if it is on."""
    fault = selftest.fault()
    if not fault:
        return ""
    message = _(
        "Python is off, as this system cannot isolate it (%(fault)s). Run GPTsmith on Linux 5.13 "
        "or newer, with Landlock and libseccomp; on macOS or Windows, in a Linux virtual machine."
    )
    return message % {"fault": fault}


@asynccontextmanager
async def sandbox(queue: str, holder: object = None) -> AsyncIterator[Sandbox]:
    """A sandbox, once the queue has a place. Those of one `holder` share a place.

    A holder uses its sandboxes one at a time. If it queued for a second while it kept the
    first, holders that had taken every place would wait for each other for ever.
    """
    problem = await asyncio.to_thread(unavailable_reason)
    if problem:
        raise SandboxUnavailable(problem)
    if holder is None:
        holder = object()
    async with _place(queue, holder):
        opened = Sandbox([settings.DATA_DIR, settings.MODELS_DIR], LIMITS)
        try:
            yield opened
        finally:
            await asyncio.shield(asyncio.to_thread(opened.close))


@asynccontextmanager
async def _place(queue: str, holder: object) -> AsyncIterator[None]:
    key = (queue, id(holder))
    places = _queues[queue]
    if not _open[key]:
        await places.acquire()
        # Another of its sandboxes may have got a place meanwhile.
        if _open[key]:
            places.release()
    _open[key] += 1
    try:
        yield
    finally:
        _open[key] -= 1
        if not _open[key]:
            del _open[key]
            places.release()
