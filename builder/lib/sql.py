"""Plain SQL in and out of models, for the path that every message takes.

There the ORM spends ten times as long writing a query as the database does running it, and a
message needs dozens. Everywhere else, use the ORM. A `where` is always a literal.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import JSONField, Model

ModelT = TypeVar("ModelT", bound=Model)

MAX_VALUES = 20_000
# The database takes these as they are.
PLAIN = {str, int, bool, type(None)}


def run(sql: str, *values: Any) -> list[tuple[Any, ...]]:
    connection = connections[DEFAULT_DB_ALIAS]
    adapt = connection.ops.adapt_datetimefield_value
    with connection.cursor() as cursor:
        cursor.execute(sql, [adapt(v) if isinstance(v, datetime) else v for v in values])
        return list(cursor.fetchall()) if cursor.description else []


def rows(table: type[ModelT], where: str, *values: Any, lock: bool = False) -> list[ModelT]:
    """With `lock`, nobody else changes them until the transaction ends."""
    connection, found = connections[DEFAULT_DB_ALIAS], []
    select, names, converters = _reading(table)
    locking = " FOR NO KEY UPDATE" * (lock and connection.features.has_select_for_update)
    for fields in map(list, run(f"{select} WHERE {where}{locking}", *values)):
        for at, convert, column in converters:
            fields[at] = convert(fields[at], column, connection)
        found.append(table.from_db(DEFAULT_DB_ALIAS, names, fields))
    return found


def first(table: type[ModelT], where: str, *values: Any) -> ModelT | None:
    return next(iter(rows(table, f"{where} LIMIT 1", *values)), None)


def get(table: type[ModelT], pk: object) -> ModelT:
    if not (row := first(table, "id = %s", pk)):
        raise table.DoesNotExist  # type: ignore[attr-defined]
    return row


def among(table: type[ModelT], column: str, keys: Collection[object], order: str) -> list[ModelT]:
    wanted = list(keys)
    batches = (wanted[at : at + MAX_VALUES] for at in range(0, len(wanted), MAX_VALUES))
    return [
        row
        for batch in batches
        for row in rows(
            table, f"{column} IN (%s{', %s' * (len(batch) - 1)}) ORDER BY {order}", *batch
        )
    ]


def insert(row: ModelT) -> ModelT:
    """For a table whose ids are made in Python."""
    given = {field.attname: getattr(row, field.attname) for field in row._meta.fields}
    columns, values = _prepared(type(row), given)
    slots = ", ".join(["%s"] * len(values))
    run(f"INSERT INTO {row._meta.db_table} ({', '.join(columns)}) VALUES ({slots})", *values)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(table: type[Model], changes: Mapping[str, Any], where: str, *values: Any) -> bool:
    """Whether any row was changed."""
    columns, new = _prepared(table, changes)
    sets = ", ".join(f"{column} = %s" for column in columns)
    return bool(
        run(f"UPDATE {table._meta.db_table} SET {sets} WHERE {where} RETURNING 1", *new, *values)
    )


def save(row: Model, *names: str) -> None:
    if row._state.adding:
        insert(row)
    else:
        every = (field.attname for field in row._meta.fields if not field.primary_key)
        update(type(row), {name: getattr(row, name) for name in names or every}, "id = %s", row.pk)


def attach(parents: Iterable[Model], name: str, children: Iterable[Model], back: str = "") -> None:
    """As `prefetch_related_objects` would leave them. `back` is the children's key to a parent."""
    groups = defaultdict(list)
    for child in children:
        groups[getattr(child, f"{back}_id")].append(child)
    for parent in parents:
        known = vars(parent).setdefault("_prefetched_objects_cache", {})
        known[name] = found = getattr(parent, name).get_queryset()
        found._result_cache, found._prefetch_done = groups[parent.pk], True
        for child in groups[parent.pk]:
            setattr(child, back, parent)


def _prepared(table: type[Model], given: Mapping[str, Any]) -> tuple[list[str], list[Any]]:
    connection = connections[DEFAULT_DB_ALIAS]
    fields, columns = _writing(table, tuple(given))
    values = []
    for field, value in zip(fields, given.values(), strict=True):
        if type(value) not in PLAIN or isinstance(field, JSONField):
            value = field.get_db_prep_save(value, connection)
        values.append(value)
    return columns, values


@cache
def _writing(table: type[Model], names: tuple[str, ...]) -> tuple[list[Any], list[str]]:
    fields: list[Any] = list(map(table._meta.get_field, names))
    return fields, [f'"{field.column}"' for field in fields]


@cache
def _reading(
    table: type[Model],
) -> tuple[str, list[str], list[tuple[int, Callable[..., Any], Any]]]:
    connection, fields = connections[DEFAULT_DB_ALIAS], table._meta.fields
    converters = [
        (at, convert, column)
        for at, column in enumerate(field.cached_col for field in fields)
        for convert in connection.ops.get_db_converters(column)
        + column.get_db_converters(connection)
    ]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return f"SELECT {columns} FROM {table._meta.db_table}", [f.attname for f in fields], converters
