"""Tells figures, words and placeholders apart, a cell at a time."""

import re
from collections.abc import Sequence
from functools import lru_cache

from builder.knowledge import table_detection
from builder.knowledge.datatables.inference import dates, number_forms
from builder.knowledge.spreadsheets.grid import NOT_COMPUTED
from builder.knowledge.table_detection import MERGED, NO_VALUE, NumericText, TableRow

# What stands for a missing number, besides `NO_VALUE`. In a column of text it is a text.
PLACEHOLDER = re.compile(
    r"(?i)#[A-Z/09_]+[!?]?|#+|Err:\d+|nan|nat|-?inf|\\N|<na>|n[./]?[dm]\.?|k\. ?a\.|x+|\*+"
    r"|[_…－／:]+"
    r"|\(?(?:blank|empty|null|missing|no data|not (?:available|applicable|known|set))\)?"
    rf"|[$€£¥] ?[-–—]+|[-–—]+ ?[€%]|不详|不适用|空|缺|{re.escape(NOT_COMPUTED)}"
)
# How many rows are looked at to tell what a column holds.
SAMPLE_ROWS = 20


def is_placeholder(cell: str) -> bool:
    return bool(NO_VALUE.fullmatch(cell) or PLACEHOLDER.fullmatch(cell))


def is_figure(cell: str) -> bool:
    """Whether a cell is a number, a date or a time."""
    return isinstance(cell, NumericText) or _reads_as_figure(cell)


def is_word(cell: str) -> bool:
    """Whether a cell is a text that says something."""
    return cell != MERGED and not is_figure(cell) and not is_placeholder(cell)


def filled(cells: Sequence[str]) -> list[int]:
    """The columns in which a row has something of its own."""
    return [column for column, cell in enumerate(cells) if cell and cell != MERGED]


def text_of(row: TableRow) -> str:
    return " ".join(row.cells[column] for column in filled(row.cells))


def cell_at(row: TableRow, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def follows_gap(row: TableRow, previous: TableRow) -> bool:
    return row.position > previous.position + 1


def rows_under(rows: Sequence[TableRow], index: int) -> list[TableRow]:
    """The next few rows, up to where another table may start."""
    under: list[TableRow] = []
    has_data = False
    for row in rows[index + 1 : index + 1 + SAMPLE_ROWS]:
        if has_data and follows_gap(row, under[-1]) and not any(map(is_figure, row.cells)):
            break
        under.append(row)
        has_data = has_data or table_detection.count_filled(row.cells) > 1
    return under


class ColumnKinds:
    """Which columns hold figures and which hold words, in some rows."""

    def __init__(self, rows: Sequence[TableRow]) -> None:
        balance: dict[int, int] = {}
        full_rows = [row for row in rows if table_detection.count_filled(row.cells) > 1]
        for row in full_rows or rows:
            for column in filled(row.cells):
                cell = row.cells[column]
                if is_figure(cell):
                    balance[column] = balance.get(column, 0) + 1
                elif not is_placeholder(cell):
                    balance[column] = balance.get(column, 0) - 1
        self.figures = {column for column, lead in balance.items() if lead > 0}
        self.words = balance.keys() - self.figures

    def words_over_figures(self, row: TableRow) -> int:
        """In how many columns of figures a row has a word."""
        return sum(is_word(cell_at(row, column)) for column in self.figures)


@lru_cache(4096)
def _reads_as_figure(cell: str) -> bool:
    shape = number_forms.shape_of(number_forms.in_digits(cell.replace("~~", "")))
    if "9" not in shape:
        return False
    return bool(
        table_detection.is_number(cell) or number_forms.form_of(shape) or dates.written(cell)
    )
