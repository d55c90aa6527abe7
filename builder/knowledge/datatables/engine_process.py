"""A child process that runs one query, and holds no data but what that query names.

Its first order has the `sql`, and the `tables` that it may mean. It answers with the tables that
the query `needs`. Each further order has the `blocks` of some rows of one, and the last has none.
It then answers with the result. At any point it may answer with a `refusal` instead.
"""

import base64
import sqlite3
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import cache
from itertools import islice
from typing import Any

from builder.knowledge.datatables import blocks, checks, dialect, guards, refusals
from builder.knowledge.datatables.comparisons import TextFilter
from builder.knowledge.datatables.ordering import TextCells
from builder.knowledge.datatables.refusals import QueryRefused
from builder.knowledge.datatables.summaries import ColumnSummary
from builder.knowledge.datatables.tokens import (
    SqlTokens,
    as_text,
    literal,
    quoted_name,
    strict_name,
)
from builder.knowledge.datatables.types import ColumnType
from builder.lib import child_process
from builder.lib.child_process import ChildMessage

MAX_GIGABYTES = 1
MAX_ROWS = 200
MAX_CELL_LENGTH = 2000
MAX_FILTERS_CHECKED = 5
# A column with more different values than this is not searched for similar ones.
MAX_VALUES_COMPARED = 2000
# The default is TEXT. NUMERIC keeps a whole number of any size exact beside fractions.
SQL_TYPES: dict[str, str] = {ColumnType.INTEGER: "INTEGER", ColumnType.NUMBER: "NUMERIC"}
TOO_MUCH_MEMORY = "The query needs too much memory. Name fewer columns, or join on a key."


class LoadedTables:
    """The database of one query."""

    def __init__(self, offered: dict[str, list[ColumnSummary]]) -> None:
        self._offered = offered
        self._connection = guards.connect()
        # The tables that the query has turned out to read.
        self.columns: dict[str, list[ColumnSummary]] = {}
        self._authorizer = guards.Authorizer(self._connection, self.columns)

    def guarded(self, sql: str) -> sqlite3.Cursor:
        """Runs a statement that came from outside."""
        self._connection.set_authorizer(self._authorizer)
        return self._connection.execute(sql)

    def create_for(self, sql: str) -> None:
        """Creates just the tables that the query reads, as SQLite misses them one by one."""
        while True:
            try:
                self.guarded(f"EXPLAIN {sql}").close()
                return
            except sqlite3.OperationalError as error:
                missing = str(error).removeprefix("no such table: ")
                name = missing if missing in self._offered else missing.removeprefix("main.")
                if name not in self._offered or name in self.columns:
                    raise
            self._create(name)

    def _create(self, name: str) -> None:
        self.columns[name] = self._offered[name]
        columns = ", ".join(
            f"{strict_name(column.name)} {SQL_TYPES.get(column.type, 'TEXT')}"
            for column in self.columns[name]
        )
        self._connection.set_authorizer(None)
        self._connection.execute(f"CREATE TABLE {strict_name(name)} ({columns})")

    def insert(self, name: str, packed: list[str]) -> None:
        columns = [blocks.unpack(base64.b64decode(block)) for block in packed]
        marks = ", ".join("?" for _ in columns)
        self._connection.set_authorizer(None)
        self._connection.execute("BEGIN")
        self._connection.executemany(
            f"INSERT INTO {strict_name(name)} VALUES ({marks})", zip(*columns, strict=True)
        )
        self._connection.execute("COMMIT")

    def hint_on(self, wanted: TextFilter) -> str:
        """Says so if no cell is the text that a filter asks for, and names those that are close."""
        column = strict_name(wanted.column)
        values: list[str] = []
        for name in self._tables_with(wanted.column):
            cells = f"{column} FROM {strict_name(name)} WHERE {column}"
            if self._connection.execute(f"SELECT {cells} = ?", [wanted.text]).fetchone():
                return ""
            distinct = self._connection.execute(f"SELECT DISTINCT {cells} IS NOT NULL")
            values += [str(value)[:100] for (value,) in islice(distinct, MAX_VALUES_COMPARED)]
        by_lower = {value.lower(): value for value in values}
        similar = [by_lower[key] for key in get_close_matches(wanted.text[:100].lower(), by_lower)]
        hint = f"No cell of {quoted_name(wanted.column)} is exactly {literal(wanted.text)}."
        if similar:
            hint += f" Similar values: {', '.join(map(literal, similar))}."
        return hint

    def cells_of(self, column: str) -> TextCells:
        """Counts the numbers in the columns of text that have this name."""
        cells = " UNION ALL ".join(
            f"SELECT {strict_name(column)} AS cell FROM {strict_name(name)}"
            for name in self._tables_with(column)
        )
        # The patterns spare most cells a call into Python.
        count, digits, others, is_even = self._connection.execute(
            "SELECT count(cell), total(cell NOT GLOB '*[^0-9]*'), count(CASE WHEN cell GLOB "
            "'*[^0-9]*' AND cell NOT GLOB '*[^0-9.eE +-]*' THEN number_or_null(cell) END), "
            f"min(length(cell)) = max(length(cell)) FROM ({cells})"
        ).fetchone()
        number_count = int(digits) + others
        return TextCells(number_count, count - number_count, bool(is_even) and digits == count)

    def _tables_with(self, column: str) -> list[str]:
        return [
            name
            for name, columns in self.columns.items()
            if column.lower() in (each.name.lower() for each in columns)
        ]


def main() -> None:
    orders, send = child_process.connect_to_parent()
    child_process.limit_memory(MAX_GIGABYTES)
    order = next(orders)
    tokens = SqlTokens()
    try:
        tokens = dialect.statement(order["sql"])
        send(**_answer(tokens, order, orders, send))
    except QueryRefused as error:
        send(refusal=str(error))
    except RecursionError:
        send(refusal="The query is nested too deeply.")
    except MemoryError:
        send(refusal=TOO_MUCH_MEMORY)
    except sqlite3.Error as error:
        send(refusal=_explained(error, tokens))
    # The parent ends this process. Leaving first would have Python wait for its reading thread.
    next(orders)


def _answer(
    tokens: SqlTokens,
    order: ChildMessage,
    orders: Iterator[ChildMessage],
    send: Callable[..., None],
) -> ChildMessage:
    offered = {
        name: [ColumnSummary(**column) for column in columns]
        for name, columns in order["tables"].items()
    }
    tables = LoadedTables(offered)
    dialect.mend(tokens)
    tables.create_for(tokens.as_sql())
    columns = [column for columns in tables.columns.values() for column in columns]
    send(needs=list(tables.columns))
    while rows := next(orders):
        tables.insert(rows["table"], rows["blocks"])
    hints, filters = checks.run(tokens, columns, cache(tables.cells_of))
    cursor = tables.guarded(tokens.as_sql())
    names = {column.name for column in columns}
    header = [
        name if name in names else dialect.as_written(name) for name, *_ in cursor.description
    ]
    if len(header) > 1 and _length(header) > order["max_characters"] // 2:
        raise QueryRefused("The result has too many columns to show. Name fewer.")
    result = _rows(cursor, order["max_characters"] - _length(header))
    hints += [tables.hint_on(wanted) for wanted in dict.fromkeys(filters[:MAX_FILTERS_CHECKED])]
    return result | {"header": header, "hints": [hint for hint in dict.fromkeys(hints) if hint]}


def _rows(cursor: sqlite3.Cursor, room: int) -> dict[str, Any]:
    """The first rows of a result as texts, as many as there is room for."""
    rows: list[list[str]] = []
    has_cut_cells = False
    for values in cursor:
        cells = [as_text(value) for value in values]
        longest = MAX_CELL_LENGTH
        if not rows and _length(cells) > room:
            longest = min(max(room // len(cells), 24), longest)
        shown = [cell if len(cell) <= longest else cell[:longest] + "…" for cell in cells]
        room -= _length(shown)
        if rows and (room < 0 or len(rows) == MAX_ROWS):
            return {"rows": rows, "has_more_rows": True, "has_cut_cells": has_cut_cells}
        has_cut_cells = has_cut_cells or shown != cells
        rows.append(shown)
    return {"rows": rows, "has_more_rows": False, "has_cut_cells": has_cut_cells}


def _length(cells: list[str]) -> int:
    """The room that a row takes. A Chinese character takes as many tokens as three letters."""
    return sum(len(cell.encode(errors="replace")) + 3 for cell in cells)


def _explained(error: sqlite3.Error, tokens: SqlTokens) -> str:
    if refusals.of_functions:
        return refusals.of_functions[0]
    if str(error) == "datatype mismatch":
        return "LIMIT and OFFSET take whole numbers, so put floor() around a division."
    return f"SQLite says: {error}. {dialect.advice_on(tokens)}".strip()


if __name__ == "__main__":
    main()
