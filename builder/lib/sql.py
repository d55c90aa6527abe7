"""Hand-written SQL that works for any model: quick writes, and what the ORM cannot say.

On the path that every message takes, the ORM spends ten times as long writing a query as the
database does running it. Only modules named `queries` may import this one, and each gives its
statements a name. For quick reads, see `builder.lib.prepared`. Everywhere else, use the ORM.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import JSONField, Model

ModelT = TypeVar("ModelT", bound=Model)

# The database takes values of these types as they are.
PLAIN_TYPES = {str, int, bool, type(None)}


def run(statement: str, *values: Any) -> list[tuple[Any, ...]]:
    """Runs one statement, and returns its rows."""
    connection = connections[DEFAULT_DB_ALIAS]
    parameters = []
    for value in values:
        if isinstance(value, datetime):
            value = connection.ops.adapt_datetimefield_value(value)
        parameters.append(value)
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        if not cursor.description:
            return []
        return list(cursor.fetchall())


def insert(row: ModelT) -> ModelT:
    """Inserts a row whose id was made in Python."""
    statement, values = _insert_statement(row, row._meta.fields)
    run(statement, *values)
    row._state.adding = False
    row._state.db = DEFAULT_DB_ALIAS
    return row


def insert_if_new(row: Model) -> bool:
    """Inserts a row unless its id is taken, and says whether it did."""
    statement, values = _insert_statement(row, row._meta.fields)
    return bool(run(f"{statement} ON CONFLICT (id) DO NOTHING RETURNING 1", *values))


def insert_or_add(row: Model, column: str, unique: Sequence[str]) -> None:
    """Inserts a row, or adds its `column` to the row that has the same `unique` columns."""
    fields = [field for field in row._meta.fields if not field.primary_key]
    statement, values = _insert_statement(row, fields)
    addition = f"{column} = {row._meta.db_table}.{column} + excluded.{column}"
    run(f"{statement} ON CONFLICT ({', '.join(unique)}) DO UPDATE SET {addition}", *values)


def update(model: type[Model], changes: Mapping[str, Any], **where: Any) -> bool:
    """Changes the rows whose fields equal `where`, and says whether there were any."""
    statement = _update_statement(model, tuple(changes), tuple(where))
    return bool(run(statement, *_for_database(model, changes), *_for_database(model, where)))


def save(row: Model, *names: str) -> None:
    """Inserts a new row. Of a stored row it writes the named fields, or else all."""
    if row._state.adding:
        insert(row)
        return
    if not names:
        names = tuple(field.attname for field in row._meta.fields if not field.primary_key)
    update(type(row), {name: getattr(row, name) for name in names}, id=row.pk)


def delete(row: Model) -> bool:
    """Deletes a row that nothing refers to, and says whether it was still there."""
    return bool(run(f"DELETE FROM {row._meta.db_table} WHERE id = %s RETURNING 1", row.pk))


def lock_for_transaction(name: str) -> None:
    """Takes a PostgreSQL advisory lock until the transaction ends."""
    run("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", name)


def lock_for_connection(name: str) -> None:
    """Takes a PostgreSQL advisory lock until `unlock`, or until the connection closes."""
    run("SELECT pg_advisory_lock(hashtextextended(%s, 0))", name)


def unlock(name: str) -> None:
    run("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", name)


def empty_write_ahead_log() -> None:
    """Moves SQLite's log into the database file, and truncates it."""
    run("PRAGMA wal_checkpoint(TRUNCATE)")


def _insert_statement(row: Model, fields: Sequence[Any]) -> tuple[str, list[Any]]:
    given = {field.attname: getattr(row, field.attname) for field in fields}
    columns = ", ".join(f'"{field.column}"' for field in fields)
    slots = ", ".join(["%s"] * len(fields))
    statement = f"INSERT INTO {row._meta.db_table} ({columns}) VALUES ({slots})"
    return statement, _for_database(type(row), given)


@cache
def _update_statement(model: type[Model], changed: tuple[str, ...], equal: tuple[str, ...]) -> str:
    assignments = ", ".join(f'"{field.column}" = %s' for field in _fields(model, changed))
    conditions = " AND ".join(f'"{field.column}" = %s' for field in _fields(model, equal))
    return f"UPDATE {model._meta.db_table} SET {assignments} WHERE {conditions} RETURNING 1"


def _for_database(model: type[Model], given: Mapping[str, Any]) -> list[Any]:
    connection = connections[DEFAULT_DB_ALIAS]
    values = []
    for field, value in zip(_fields(model, tuple(given)), given.values(), strict=True):
        if type(value) not in PLAIN_TYPES or isinstance(field, JSONField):
            value = field.get_db_prep_save(value, connection)
        values.append(value)
    return values


@cache
def _fields(model: type[Model], names: tuple[str, ...]) -> list[Any]:
    return [model._meta.get_field(name) for name in names]
