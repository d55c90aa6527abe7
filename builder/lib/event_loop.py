"""One event loop for every outgoing call, so that a thread can wait for many and cancel any."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from django.utils import translation
from uvicorn.loops.auto import auto_loop_factory

from builder.lib import database

T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def submit(call: Coroutine[Any, Any, T]) -> Future[T]:
    global _loop
    with _lock:
        if _loop is None:
            _loop = auto_loop_factory()()
            _loop.set_exception_handler(_report)
            # Tools wait on these threads, and so does every look-up of a host.
            _loop.set_default_executor(ThreadPoolExecutor(256, "tools"))
            threading.Thread(target=_loop.run_forever, name="calls", daemon=True).start()
    future = asyncio.run_coroutine_threadsafe(_in_language(translation.get_language(), call), _loop)
    # Whoever makes a call is about to wait for it.
    database.release()
    return future


async def _in_language(language: str | None, call: Coroutine[Any, Any, T]) -> T:
    """Django's active language does not follow a call to another thread, and errors need it."""
    with translation.override(language):
        return await call


def _report(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    # Clients of model servers last as long as the process, and aiohttp remarks on that at exit.
    if not context["message"].startswith("Unclosed"):
        loop.default_exception_handler(context)
