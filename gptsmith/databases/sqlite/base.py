"""Django's SQLite backend, with a pool of connections and a queue of writers.

Opening a connection takes as long as several queries. And SQLite has a writer that must wait
sleep and try again, which under load leaves some waiting for seconds.

A commit outlives a kill at once, and a power cut once its connection is given back: before a
response is sent, and before a function is called. With `synchronous=FULL`, SQLite would wait for
the disk at every commit, with all other writers waiting too. With each sync slowed by 2 ms,
that delayed an answer's first token by 13 to 36 ms more.
"""

import os
import re
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

from gptsmith.databases.sqlite import thread_queue

MAX_IDLE_CONNECTIONS = 32
WAIT_SECONDS = 30
MAX_CACHED_QUERY_LENGTH = 2000
QUERY = re.compile(r"\s*(SELECT|WITH)\b", re.IGNORECASE)
CHANGE = re.compile(r"\b(INSERT|UPDATE|DELETE|REPLACE)\b", re.IGNORECASE)

# By the path of the database.
_idle: dict[str, list[sqlite3.Connection]] = defaultdict(list)
_write_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)


def is_read(sql: str) -> bool:
    """Whether a statement only reads, and so need not queue with the writers."""
    query = QUERY.match(sql)
    if not query:
        return False
    return query[1].upper() == "SELECT" or not CHANGE.search(sql)


class Cursor(base.SQLiteCursorWrapper):
    """A cursor that rewrites a statement's placeholders once, and not each time that it runs."""

    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        if param_names is None and len(query) < MAX_CACHED_QUERY_LENGTH:
            return _with_question_marks(query)
        return super().convert_query(query, param_names=param_names)


@lru_cache(maxsize=256)
def _with_question_marks(query: str) -> str:
    return base.FORMAT_QMARK_REGEX.sub("?", query).replace("%%", "%")


class DatabaseWrapper(base.DatabaseWrapper):
    """A connection to SQLite that comes from a pool, and takes a lock before it writes."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._held_write_lock: threading.Lock | None = None
        self._has_written = False
        self.execute_wrappers.append(self._execute_with_write_lock)

    def get_new_connection(self, conn_params: Any) -> Any:
        self._done = thread_queue.wait_for_previous_thread()
        try:
            return _idle[self._path].pop()
        except IndexError:
            return super().get_new_connection(conn_params)

    def create_cursor(self, name: str | None = None) -> Any:
        return self.connection.cursor(factory=Cursor)

    def close_pool(self) -> None:
        for connection in _idle.pop(self._path, []):
            connection.close()

    def commit(self) -> None:
        try:
            super().commit()
        finally:
            self._release_write_lock_unless_in_transaction()

    def rollback(self) -> None:
        try:
            super().rollback()
        finally:
            self._release_write_lock_unless_in_transaction()

    def _close(self) -> None:
        """Gives the connection back to the pool, if another thread can use it."""
        idle = _idle[self._path]
        in_transaction = self.in_atomic_block or self.connection.in_transaction
        if in_transaction or len(idle) >= MAX_IDLE_CONNECTIONS:
            self.connection.close()
        else:
            idle.append(self.connection)
        self._release_write_lock()
        self._done.set()
        if self._has_written:
            self._has_written = False
            self._sync_log()

    def _execute_with_write_lock(self, execute: Callable[..., Any], sql: str, *args: Any) -> Any:
        if not self._held_write_lock and not is_read(sql):
            self._acquire_write_lock()
            self._has_written = True
        try:
            return execute(sql, *args)
        finally:
            self._release_write_lock_unless_in_transaction()

    def _acquire_write_lock(self) -> None:
        lock = _write_locks[self._path]
        if not lock.acquire(timeout=WAIT_SECONDS):
            raise OperationalError("database is locked")
        self._held_write_lock = lock

    def _release_write_lock_unless_in_transaction(self) -> None:
        if self._held_write_lock and not self.connection.in_transaction:
            self._release_write_lock()

    def _release_write_lock(self) -> None:
        if self._held_write_lock:
            self._held_write_lock.release()
            self._held_write_lock = None

    def _sync_log(self) -> None:
        """Waits until the disk has SQLite's write-ahead log, and with it every commit so far."""
        log_path = Path(f"{self._path}-wal")
        # SQLite keeps its locks in other files, so closing this one drops none.
        with suppress(FileNotFoundError), log_path.open("r+b", buffering=0) as log:
            os.fsync(log)

    @property
    def _path(self) -> str:
        return str(self.settings_dict["NAME"])
