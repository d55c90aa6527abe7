"""Hands out sandboxes, a few at a time. Its coroutines run on `builder.loop`."""

import asyncio
from collections import defaultdict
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


class Unavailable(Exception):
    pass


def why_not() -> str:
    if not (fault := selftest.fault()):
        return ""
    message = _(
        "Python is off, as this system cannot isolate it (%(fault)s). Run GPTsmith on Linux 5.13 "
        "or newer, with Landlock and libseccomp; on macOS or Windows, in a Linux virtual machine."
    )
    return message % {"fault": fault}


@asynccontextmanager
async def sandbox(queue: str) -> AsyncIterator[Sandbox]:
    if problem := await asyncio.to_thread(why_not):
        raise Unavailable(problem)
    async with _queues[queue]:
        taken = Sandbox([settings.DATA_DIR, settings.MODELS_DIR], LIMITS)
        try:
            yield taken
        finally:
            await asyncio.shield(asyncio.to_thread(taken.close))
