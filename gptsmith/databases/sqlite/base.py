"""SQLite with a pool of connections, and a queue of writers.

Opening a connection takes as long as several queries. And SQLite has a writer that must wait
sleep and try again, which under load leaves some waiting for seconds.

A commit outlives a kill at once, and a power cut once its connection is given back: before a
response is sent, and before a function is called. SQLite would wait for the disk at every
commit, with all other writers waiting too.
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

from gptsmith.databases import turnstile

MAX_IDLE = 32
WAIT_SECONDS = 30
MAX_KEPT_LENGTH = 2000
QUERY = re.compile(r"\s*(SELECT|WITH)\b", re.IGNORECASE)
CHANGE = re.compile(r"\b(INSERT|UPDATE|DELETE|REPLACE)\b", re.IGNORECASE)

# By the path of the database.
_idle: dict[str, list[sqlite3.Connection]] = defaultdict(list)
_writers: dict[str, threading.Lock] = defaultdict(threading.Lock)


def is_read(sql: str) -> bool:
    """Whether a statement needs no turn among the writers."""
    if not (query := QUERY.match(sql)):
        return False
    return query[1].upper() == "SELECT" or not CHANGE.search(sql)


class Cursor(base.SQLiteCursorWrapper):
    """Django's cursor, which would rewrite a statement's placeholders each time that it runs."""

    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        if param_names is None and len(query) < MAX_KEPT_LENGTH:
            return _with_question_marks(query)
        return super().convert_query(query, param_names=param_names)


@lru_cache(maxsize=256)
def _with_question_marks(query: str) -> str:
    return base.FORMAT_QMARK_REGEX.sub("?", query).replace("%%", "%")


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._turn: threading.Lock | None = None
        self._has_written = False
        self.execute_wrappers.append(self._in_turn)

    def get_new_connection(self, conn_params: Any) -> Any:
        self._passage = turnstile.enter()
        try:
            return _idle[self._path].pop()
        except IndexError:
            return super().get_new_connection(conn_params)

    def create_cursor(self, name: str | None = None) -> Any:
        return self.connection.cursor(factory=Cursor)

    def close_pool(self) -> None:
        for connection in _idle.pop(self._path, []):
            connection.close()

    def _in_turn(self, execute: Callable[..., Any], sql: str, *args: Any) -> Any:
        if not (self._turn or is_read(sql)):
            if not (lock := _writers[self._path]).acquire(timeout=WAIT_SECONDS):
                raise OperationalError("database is locked")
            self._turn, self._has_written = lock, True
        try:
            return execute(sql, *args)
        finally:
            self._leave()

    def commit(self) -> None:
        try:
            super().commit()
        finally:
            self._leave()

    def rollback(self) -> None:
        try:
            super().rollback()
        finally:
            self._leave()

    def _close(self) -> None:
        idle = _idle[self._path]
        if self.in_atomic_block or self.connection.in_transaction or len(idle) >= MAX_IDLE:
            self.connection.close()
        else:
            idle.append(self.connection)
        self._leave(closed=True)
        self._passage.set()
        if self._has_written:
            self._has_written = False
            # SQLite keeps its locks in other files, so closing this one drops none.
            with suppress(FileNotFoundError), Path(f"{self._path}-wal").open("r+b", 0) as log:
                os.fsync(log)

    def _leave(self, closed: bool = False) -> None:
        if self._turn and (closed or not self.connection.in_transaction):
            self._turn.release()
            self._turn = None

    @property
    def _path(self) -> str:
        return str(self.settings_dict["NAME"])
