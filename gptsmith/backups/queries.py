"""The hand-written SQL of backups: checks on a database, and the steps of copying one.

A function that takes a path opens that SQLite file itself, as Django may not be able to use it.
One that takes an alias works on either kind of database, through Django's connection.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from django.core.management.color import no_style
from django.db import connections
from django.db.models import Model

from builder.lib import sql

# Each of our processes connects under a name of its own, which `environment.database` makes up.
OTHER_PROCESSES = """
SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
AND application_name LIKE 'gptsmith %%' AND application_name <> current_setting('application_name')
"""
POSTGRESQL_LAST_IDS = """
SELECT left(sequencename, -length('_id_seq')), last_value FROM pg_sequences
WHERE schemaname = current_schema()
"""


def is_postgresql_in_use() -> bool:
    """Whether another GPTsmith process is connected to our PostgreSQL database."""
    return bool(sql.run(OTHER_PROCESSES))


def is_sqlite_in_use(path: Path) -> bool:
    """Whether anything has this file open. In WAL mode even an idle connection holds a lock."""
    try:
        with closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as database:
            database.execute("PRAGMA locking_mode=EXCLUSIVE")
            database.execute("BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:
        # A database that is damaged is what restore is for.
        return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False


def has_accounts(path: Path) -> bool:
    """Whether this SQLite file has an account. Raises sqlite3.DatabaseError if it is damaged."""
    with closing(sqlite3.connect(path)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        return bool(database.execute("SELECT 1 FROM accounts_user").fetchone())


def is_intact(path: Path) -> bool:
    """Whether this file passes SQLite's quick check. Worse damage raises sqlite3.DatabaseError."""
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA quick_check").fetchall() == [("ok",)]


def applied_migrations(path: Path) -> set[tuple[str, str]]:
    """The app and the name of each migration that this SQLite file has had."""
    with closing(sqlite3.connect(path)) as database:
        return set(database.execute("SELECT app, name FROM django_migrations"))


def prepare_to_read(alias: str) -> None:
    """Makes the transaction that has just begun see one snapshot, however long it lasts."""
    _configure_transaction(alias, "ISOLATION LEVEL REPEATABLE READ")


def prepare_to_write(alias: str) -> None:
    """Lets the transaction that has just begun write, however long it lasts."""
    _configure_transaction(alias, "READ WRITE")


def delete_all_rows(alias: str, models: Iterable[type[Model]]) -> None:
    connection = connections[alias]
    table_names = [model._meta.db_table for model in models]
    with connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), table_names):
            cursor.execute(statement)


def insert_rows(alias: str, model: type[Model], rows: Iterable[Sequence[Any]]) -> None:
    """Inserts rows that have a Python value for each of the model's fields, in their order."""
    connection = connections[alias]
    fields = model._meta.fields
    columns = ", ".join(f'"{field.column}"' for field in fields)
    placeholders = ", ".join(["%s"] * len(fields))
    statement = f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({placeholders})"
    parameters = []
    for row in rows:
        pairs = zip(fields, row, strict=True)
        parameters.append([field.get_db_prep_save(value, connection) for field, value in pairs])
    with connection.cursor() as cursor:
        cursor.executemany(statement, parameters)


def last_ids(alias: str) -> dict[str, int]:
    """The highest id that each table has ever given, by its name. Some have given none."""
    connection = connections[alias]
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name, seq FROM sqlite_sequence")
        else:
            cursor.execute(POSTGRESQL_LAST_IDS)
        return {table_name: last_id for table_name, last_id in cursor.fetchall() if last_id}


def set_last_id(alias: str, table_name: str, last_id: int) -> None:
    """Makes a table give only ids above this one."""
    connection = connections[alias]
    parameters: list[str | int] = [table_name, last_id]
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table_name])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", parameters)
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", parameters)


def _configure_transaction(alias: str, mode: str) -> None:
    connection = connections[alias]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                f"SET TRANSACTION {mode}; SET LOCAL idle_in_transaction_session_timeout = 0"
            )
