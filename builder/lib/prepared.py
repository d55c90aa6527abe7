"""ORM queries that are compiled to SQL once, for the path that every message takes.

The ORM spends ten times as long writing a query as the database does running it. A prepared query
is written with the same queryset methods as any other, so a rule such as "this link is open" has
one definition, and costs little more than hand-written SQL:

    @prepared
    def _open_link(token):
        return Link.objects.open().filter(token=token)

    link = _open_link.first(token)

The function is called once, with a `Placeholder` for each argument. So it must not branch on an
argument's value, nor read the clock. `select_related` and `prefetch_related` are not supported.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Model, QuerySet

from builder.lib import sql

RowT = TypeVar("RowT")

# The most keys that `among` puts into one statement.
MAX_KEYS = 4096


class Placeholder(Expression):
    """Stands for one argument while a query is compiled."""

    def __init__(self, position: int) -> None:
        super().__init__()
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


@dataclass(frozen=True)
class CompiledQuery:
    statement: str
    # Placeholders, among the query's own constants.
    parameters: tuple[Any, ...]
    # By a column's position: the functions that turn its value into Python's, and its expression.
    converters: dict[int, tuple[list[Callable[..., Any]], Any]]
    # None for a `values_list`, whose rows are tuples.
    model: type[Model] | None
    field_names: list[str]


class PreparedQuery(Generic[RowT]):
    """A function that returns a queryset, compiled at its first use."""

    def __init__(self, build: Callable[..., QuerySet[Any, RowT]]) -> None:
        self._build = build
        self._by_argument_count: dict[int, CompiledQuery] = {}

    def all(self, *arguments: Any) -> list[RowT]:
        query = self._compiled(len(arguments))
        values = []
        for parameter in query.parameters:
            if isinstance(parameter, Placeholder):
                parameter = arguments[parameter.position]
            values.append(parameter)
        connection = connections[DEFAULT_DB_ALIAS]
        return [_converted(row, query, connection) for row in sql.run(query.statement, *values)]

    def first(self, *arguments: Any) -> RowT | None:
        """The first row, if any. A query that can find many should end in `[:1]`."""
        return next(iter(self.all(*arguments)), None)

    def among(self, keys: Collection[Any]) -> list[RowT]:
        """The rows for any number of keys, for a function of `*keys` that filters with `__in`."""
        keys = list(keys)
        rows = []
        for start in range(0, len(keys), MAX_KEYS):
            batch = keys[start : start + MAX_KEYS]
            # Padding to a power of two keeps the compiled statements few.
            padded_length = 2 ** (len(batch) - 1).bit_length()
            padding = [batch[0]] * (padded_length - len(batch))
            rows += self.all(*batch, *padding)
        return rows

    def _compiled(self, argument_count: int) -> CompiledQuery:
        if argument_count not in self._by_argument_count:
            queryset = self._build(*map(Placeholder, range(argument_count)))
            query = _compile(queryset)
            used = {each.position for each in query.parameters if isinstance(each, Placeholder)}
            if len(used) < argument_count:
                # Django turns the items of `relation__in` into text, and would match nothing.
                raise TypeError("An argument did not reach the SQL. Try `relation__pk__in`.")
            self._by_argument_count[argument_count] = query
        return self._by_argument_count[argument_count]


def prepared(build: Callable[..., QuerySet[Any, RowT]]) -> PreparedQuery[RowT]:
    return PreparedQuery(build)


def _compile(queryset: QuerySet[Any, Any]) -> CompiledQuery:
    compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
    statement, parameters = compiler.as_sql()
    columns: list[Any] = [column for column, _sql, _alias in compiler.select]
    converters: Any = compiler.get_converters(columns)
    if queryset.query.values_select or queryset.query.annotation_select:
        return CompiledQuery(statement, tuple(parameters), converters, None, [])
    names = [column.target.attname for column in columns]
    return CompiledQuery(statement, tuple(parameters), converters, queryset.model, names)


def _converted(row: tuple[Any, ...], query: CompiledQuery, connection: Any) -> Any:
    values = list(row)
    for position, (functions, column) in query.converters.items():
        for convert in functions:
            values[position] = convert(values[position], column, connection)
    if query.model is None:
        return tuple(values)
    return query.model.from_db(DEFAULT_DB_ALIAS, query.field_names, values)
