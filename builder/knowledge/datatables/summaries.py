"""What is known of a stored table without loading it: its columns, its size and a few values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from builder.knowledge.datatables.types import ColumnType, DataTable, TableColumn, Value

# A column of text with no more different values than this has them all listed.
MAX_CATEGORIES = 20
MAX_CATEGORIES_LENGTH = 300
EXAMPLE_COUNT = 3
MAX_EXAMPLE_LENGTH = 40
MAX_TITLE_LENGTH = 200


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    type: str
    unit: str
    # Of text, the commonest values. Of any other type, the least and the greatest.
    values: list[Value]
    # Whether `values` has every value of a column of text.
    has_all_values: bool
    empty_count: int


@dataclass(frozen=True)
class TableSummary:
    sheet: str
    title: str
    row_count: int
    notes: list[str]
    columns: list[ColumnSummary]
    # Whether it holds the total rows that were taken out of the table before it.
    is_totals: bool

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "TableSummary":
        columns = [ColumnSummary(**column) for column in stored["columns"]]
        return replace(cls(**stored), columns=columns)


def summarize(table: DataTable, is_totals: bool) -> TableSummary:
    columns = [
        _column_summary(column, [row[index] for row in table.rows])
        for index, column in enumerate(table.columns)
    ]
    title = table.title[:MAX_TITLE_LENGTH]
    return TableSummary(table.sheet, title, len(table.rows), table.notes, columns, is_totals)


def _column_summary(column: TableColumn, cells: Sequence[Value]) -> ColumnSummary:
    filled: list[Any] = [cell for cell in cells if cell is not None]
    values: list[Value] = []
    has_all_values = False
    if column.type == ColumnType.TEXT:
        commonest = [str(text) for text, _ in Counter(filled).most_common(MAX_CATEGORIES + 1)]
        is_short = sum(map(len, commonest)) <= MAX_CATEGORIES_LENGTH
        has_all_values = is_short and len(commonest) <= MAX_CATEGORIES
        if has_all_values:
            values += commonest
        else:
            values += map(_shortened, commonest[:EXAMPLE_COUNT])
    elif filled:
        values = [min(filled), max(filled)]
    empty_count = len(cells) - len(filled)
    return ColumnSummary(column.name, column.type, column.unit, values, has_all_values, empty_count)


def _shortened(text: str) -> str:
    if len(text) > MAX_EXAMPLE_LENGTH:
        return text[:MAX_EXAMPLE_LENGTH] + "…"
    return text
