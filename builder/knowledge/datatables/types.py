"""A table as it is taken from a file, before it is loaded for SQL."""

from dataclasses import dataclass, field
from enum import StrEnum

Value = str | int | float | None


class ColumnType(StrEnum):
    TEXT = "text"
    INTEGER = "integer"
    NUMBER = "number"
    # These three are ISO text: 2025-03-01, 2025-03-01 14:30:00 and 14:30:00.
    DATE = "date"
    DATETIME = "datetime"
    TIME = "time"


@dataclass
class TableColumn:
    """A column of a table. No other in its table has its name, in any letter case."""

    name: str
    type: ColumnType
    # Such as "$", "kg" or "%". A cell that shows 12% holds 12.
    unit: str = ""


@dataclass
class DataTable:
    """One table of a sheet or a CSV file."""

    # Empty in a CSV file.
    sheet: str
    # What stands above its header, if anything does.
    title: str
    columns: list[TableColumn]
    # An empty cell is None.
    rows: list[tuple[Value, ...]]
    # What a model must know to count rightly, in English: which rows were left out, for one.
    notes: list[str] = field(default_factory=list)
    # Where it lies in its sheet or file, header included, as "B3:F120".
    cells: str = ""
    # The totals, subtotals and averages that were taken out of `rows`, as a table of their own.
    totals: "DataTable | None" = None
