"""Giving connections back, named locks and finding text, on SQLite and on PostgreSQL.

There are far more threads than connections. So a thread has one only while it works, and gives it
back before it waits for anything else. Its next query takes one again.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from asgiref.sync import sync_to_async
from django.db import InterfaceError, InternalError, OperationalError, connection
from django.db.models import Q

from builder.lib import sql

T = TypeVar("T")

# The database is at fault, and not what was asked of it. The last is how PostgreSQL ends a
# transaction that a frozen process left open.
OUTAGE_ERRORS = (OperationalError, InterfaceError, InternalError)

_has_connection_lock = ContextVar("has_connection_lock", default=False)


def is_postgresql() -> bool:
    return connection.vendor == "postgresql"


def has_text(field: str, text: str) -> Q:
    """The condition that a field has this text, in any letter case.

    On SQLite, and on PostgreSQL in the C locale, `icontains` knows the cases of ASCII alone.
    """
    if all(each.isascii() or each.lower() == each.upper() for each in text):
        return Q(**{f"{field}__icontains": text})
    cases = (sorted({each, each.lower(), each.upper()}) for each in text)
    pattern = "".join(f"(?:{'|'.join(map(re.escape, forms))})" for forms in cases)
    return Q(**{f"{field}__regex": pattern})


def release_connection() -> None:
    """Gives this thread's connection back to the pool. Call it before a wait.

    Inside a transaction or `session_lock` it does nothing, as both need their connection.
    """
    if connection.connection and not connection.in_atomic_block and not _has_connection_lock.get():
        connection.close()


async def in_thread(work: Callable[[], T]) -> T:
    """Runs blocking work, such as a query, on a thread, and then gives its connection back.

    It keeps the language and the prefix of addresses, which `asyncio.to_thread` would lose.
    """

    def work_and_close() -> T:
        with closing(connection):
            return work()

    return await sync_to_async(work_and_close, thread_sensitive=False)()


def lock_for_transaction(name: str) -> None:
    """Takes the lock with this name until the transaction ends.

    On SQLite it does nothing, as all transactions take turns there.
    """
    if is_postgresql():
        sql.lock_for_transaction(name)


@contextmanager
def session_lock(name: str) -> Iterator[None]:
    """Holds the lock with this name, for work that is no transaction. On SQLite it does nothing."""
    if not is_postgresql():
        yield
        return
    sql.lock_for_connection(name)
    # The lock is the connection's, which must then be kept.
    token = _has_connection_lock.set(True)
    try:
        yield
    finally:
        _has_connection_lock.reset(token)
        sql.unlock(name)


def empty_write_ahead_log() -> None:
    """Empties SQLite's log, where deleted pages linger. PostgreSQL's go at its next vacuum."""
    if not is_postgresql():
        sql.empty_write_ahead_log()
