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

# Tools wait on these threads, and so does every look-up of a host.
MAX_THREADS = 256

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def submit(call: Coroutine[Any, Any, T]) -> Future[T]:
    """Starts a coroutine on the loop, and gives the caller's database connection back.

    Whoever makes a call is about to wait for it, perhaps for minutes. Hundreds of threads may be
    waiting so, and if each kept its connection the pool would have none for those with work to do,
    the call itself among them. The caller's next query takes one again. A caller that is inside a
    transaction keeps its connection, as `database.release_connection` says.
    """
    loop = _shared_loop()
    future = asyncio.run_coroutine_threadsafe(_in_language(translation.get_language(), call), loop)
    database.release_connection()
    return future


def _shared_loop() -> asyncio.AbstractEventLoop:
    """The loop, which is started on a thread of its own when it is first needed."""
    global _loop
    with _lock:
        if _loop is None:
            new_loop = auto_loop_factory()
            _loop = new_loop()
            _loop.set_exception_handler(_report_error)
            _loop.set_default_executor(ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="tools"))
            threading.Thread(target=_loop.run_forever, name="calls", daemon=True).start()
        return _loop


async def _in_language(language: str | None, call: Coroutine[Any, Any, T]) -> T:
    """Awaits a call in this language. Django's would not follow it here, and errors need it."""
    with translation.override(language):
        return await call


def _report_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    # Clients of model servers last as long as the process, and aiohttp remarks on that at exit.
    if not context["message"].startswith("Unclosed"):
        loop.default_exception_handler(context)
