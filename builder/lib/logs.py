"""Log lines carry the id of their run, and nothing that a person or a model wrote."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import OperationalError

# Other exceptions may quote the value that they refuse.
TOLD_IN_FULL = (OperationalError, ConnectionError, ImportError, AttributeError, NameError)

_run = ContextVar("run", default="")


@contextmanager
def about(run_id: str) -> Iterator[None]:
    before = _run.set(run_id)
    try:
        yield
    finally:
        _run.reset(before)


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        # An address may hold the secret of a link or an invitation.
        if match := getattr(getattr(record, "request", None), "resolver_match", None):
            message = f"{getattr(record, 'status_code', '')} at /{match.route}"
        elif hasattr(record, "request"):
            message = f"{getattr(record, 'status_code', '')} before any view"
        # These two quote the exception.
        elif record.name == "celery.app.trace":
            message = f"{getattr(record, 'data', {}).get('name', 'A task')} failed"
        elif record.name == "asyncio":
            message = message.partition("\n")[0]
        # A library's warning may quote a value. Its place and its kind are enough.
        elif record.name == "py.warnings":
            message = ": ".join(message.split(": ", 2)[:2])
        head = [self.formatTime(record), record.levelname, record.name, _run.get()]
        error = record.exc_info[1] if record.exc_info else None
        return "\n".join([f"{' '.join(filter(None, head))}: {message}", *_trace(error)])


def _trace(error: BaseException | None, depth: int = 0) -> Iterator[str]:
    if not error or depth > 5:
        return
    yield from _trace(error.__cause__ or error.__context__, depth + 1)
    yield "Traceback (most recent call last):"
    yield "".join(traceback.format_tb(error.__traceback__)).rstrip()
    told = str(error).partition("\n")[0] if isinstance(error, TOLD_IN_FULL) else ""
    told = told or (error.strerror or "" if isinstance(error, OSError) else "")
    yield f"{type(error).__name__}: {told}".removesuffix(": ")
