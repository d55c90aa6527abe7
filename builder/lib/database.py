"""What the ORM has no word for, on SQLite and on PostgreSQL."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from asgiref.sync import sync_to_async
from django.db import InterfaceError, InternalError, OperationalError, connection

from builder.lib import sql

T = TypeVar("T")

# The database is at fault, and not what was asked of it. The last is how PostgreSQL ends a
# transaction that a frozen process left open.
OUTAGES = (OperationalError, InterfaceError, InternalError)

_exclusive = ContextVar("exclusive", default=False)


def is_postgresql() -> bool:
    return connection.vendor == "postgresql"


def release() -> None:
    """Gives this thread's connection back to the pool, before a wait."""
    if connection.connection and not (connection.in_atomic_block or _exclusive.get()):
        connection.close()


async def in_thread(work: Callable[[], T]) -> T:
    """For what would block the loop, as the database does. It keeps the language and the prefix
    of addresses, which `asyncio.to_thread` would lose."""

    def closing_after() -> T:
        with closing(connection):
            return work()

    return await sync_to_async(closing_after, thread_sensitive=False)()


def hold(name: str) -> None:
    """Transactions that hold one name take turns. On SQLite, all transactions do."""
    if is_postgresql():
        sql.lock_for_transaction(name)


@contextmanager
def exclusive(name: str) -> Iterator[None]:
    """Like `hold`, for work that is no transaction. On SQLite it does nothing."""
    if not is_postgresql():
        yield
        return
    sql.lock_for_connection(name)
    # The lock is the connection's, which must then be kept.
    before = _exclusive.set(True)
    try:
        yield
    finally:
        _exclusive.reset(before)
        sql.unlock(name)


def wipe_log() -> None:
    """Deleted pages linger in SQLite's log. PostgreSQL's go at its next vacuum."""
    if not is_postgresql():
        sql.empty_write_ahead_log()
