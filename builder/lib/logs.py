"""Log lines carry the id of their run, and nothing that a person or a model wrote."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import OperationalError

# The exceptions whose message is logged. Others may quote the value that they refuse.
SAFE_TO_QUOTE = (OperationalError, ConnectionError, ImportError, AttributeError, NameError)
MAX_CAUSES = 5

_run_id = ContextVar("run_id", default="")


@contextmanager
def tagged_with_run(run_id: str) -> Iterator[None]:
    """Puts this run's id on every line that is logged until the block ends."""
    token = _run_id.set(run_id)
    try:
        yield
    finally:
        _run_id.reset(token)


class Formatter(logging.Formatter):
    """Formats a record without the parts that could hold a secret or someone's words."""

    def format(self, record: logging.LogRecord) -> str:
        labels = [self.formatTime(record), record.levelname, record.name, _run_id.get()]
        prefix = " ".join(label for label in labels if label)
        lines = [f"{prefix}: {_safe_message(record)}"]
        if record.exc_info:
            _class, error, _frames = record.exc_info
            lines.extend(_traceback_lines(error))
        return "\n".join(lines)


def _safe_message(record: logging.LogRecord) -> str:
    message = record.getMessage()
    # An address may hold the secret of a link or an invitation.
    if hasattr(record, "request"):
        status = getattr(record, "status_code", "")
        match = getattr(record.request, "resolver_match", None)
        if match:
            return f"{status} at /{match.route}"
        return f"{status} before any view"
    # These two quote the exception.
    if record.name == "celery.app.trace":
        task_name = getattr(record, "data", {}).get("name", "A task")
        return f"{task_name} failed"
    if record.name == "asyncio":
        return _first_line(message)
    # A library's warning may quote a value. Its place and its kind are enough.
    if record.name == "py.warnings":
        place_and_kind = message.split(": ", 2)[:2]
        return ": ".join(place_and_kind)
    return message


def _traceback_lines(error: BaseException | None, depth: int = 0) -> Iterator[str]:
    """The traceback of an error, after those of its causes."""
    if not error or depth > MAX_CAUSES:
        return
    yield from _traceback_lines(error.__cause__ or error.__context__, depth + 1)
    yield "Traceback (most recent call last):"
    yield "".join(traceback.format_tb(error.__traceback__)).rstrip()
    yield f"{type(error).__name__}: {_safe_reason(error)}".removesuffix(": ")


def _safe_reason(error: BaseException) -> str:
    reason = ""
    if isinstance(error, SAFE_TO_QUOTE):
        reason = _first_line(str(error))
    if not reason and isinstance(error, OSError):
        reason = error.strerror or ""
    return reason


def _first_line(text: str) -> str:
    return text.partition("\n")[0]
