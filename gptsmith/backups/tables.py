"""Copies every row from one database to another, of either kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connections, transaction

from gptsmith import environment

STAGED = "staged"
BATCH = 200


@contextmanager
def staged(path: Path) -> Iterator[str]:
    """Opens an SQLite file, made or migrated to today's tables, and gives its alias."""
    both = {"default": {}, STAGED: environment.sqlite(path)}
    connections.settings[STAGED] = connections.configure_settings(both)[STAGED]
    try:
        call_command("migrate", database=STAGED, verbosity=0, skip_checks=True)
        yield STAGED
    finally:
        connection: Any = connections[STAGED]
        connection.close()
        connection.close_pool()
        del connections[STAGED], connections.settings[STAGED]


def copy(source: str, target: str) -> None:
    """The target's own rows go. Keys are checked at the end, so tables may come in any order."""
    tables, there = apps.get_models(include_auto_created=True), connections[target]
    with transaction.atomic(source), transaction.atomic(target), there.cursor() as cursor:
        _begin(source, "TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        _begin(target, "TRANSACTION READ WRITE")
        for statement in there.ops.sql_flush(no_style(), [t._meta.db_table for t in tables]):
            cursor.execute(statement)
        for table in tables:
            fields = table._meta.fields
            columns = ", ".join(f'"{field.column}"' for field in fields)
            slots = ", ".join(["%s"] * len(fields))
            rows = table._base_manager.using(source).values_list(*(f.attname for f in fields))
            unread = rows.iterator(BATCH)
            while batch := list(islice(unread, BATCH)):
                cursor.executemany(
                    f"INSERT INTO {table._meta.db_table} ({columns}) VALUES ({slots})",
                    [
                        [f.get_db_prep_save(v, there) for f, v in zip(fields, row, strict=True)]
                        for row in batch
                    ],
                )
        _keep_counters(source, target)


def _begin(alias: str, mode: str) -> None:
    if connections[alias].vendor == "postgresql":
        with connections[alias].cursor() as cursor:
            cursor.execute(f"SET {mode}; SET LOCAL idle_in_transaction_session_timeout = 0")


def _keep_counters(source: str, target: str) -> None:
    """The id of a deleted API key must not be given again: rows still name it as their maker."""
    with connections[source].cursor() as cursor:
        if connections[source].vendor == "sqlite":
            cursor.execute("SELECT name, seq FROM sqlite_sequence")
        else:
            cursor.execute(
                "SELECT left(sequencename, -length('_id_seq')), last_value FROM pg_sequences "
                "WHERE schemaname = current_schema()"
            )
        counters = [row for row in cursor.fetchall() if row[1] and row[0] != "django_migrations"]
    with connections[target].cursor() as cursor:
        for name, last in counters:
            if connections[target].vendor == "sqlite":
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [name])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [name, last])
            else:
                cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [name, last])
