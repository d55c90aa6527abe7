"""Finds the tables in rows of cells, as people lay them out."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import islice, pairwise, product, zip_longest
from typing import NamedTuple

# Stands in a cell that is merged with the one to its left. No text that we read holds it.
MERGED = "\0"
LOOKAHEAD_ROWS = 12
# Of a merged cell's value, in the rows after its first.
MAX_REPEATED_LENGTH = 100
# What is repeated of a longer one in its own row, where all of it stands close by.
REMINDER_LENGTH = 30
CURRENCY = r"(?:[A-Z]{0,3}[$£¥￥\u20a0-\u20bf]|USD|EUR|GBP|CNY|RMB|JPY|HKD|CHF|kr\.?|zł)"
NUMBER = re.compile(
    rf"[-+−(]?(?:{CURRENCY} ?[-−(]?)? ?\d[\d.,:/ -]*+(?:%|{CURRENCY}|[万亿]?元|[万亿円])?\)?"
)
# Around what is struck out, and before an exponent or the number of a footnote.
MARKS = re.compile(r"~~|\^[-−]?\w+$")
YEAR = re.compile(r"(19|20)\d\d")
NO_VALUE = re.compile(
    r"(?i)[-–—/?.]*|#?n[/.]?a\.?|tb[acd]|none|null|nil|unknown|pending|暂?无|待定|未知"
)

# The names of a table's columns.
Header = tuple[str, ...]


class TableRow(NamedTuple):
    """A row's cells, and its number in the sheet, counted from 1."""

    number: int
    cells: list[str]
    # How many rows above it are hidden. They leave no gap between the others.
    hidden_above: int = 0

    @property
    def position(self) -> int:
        """The row's number among those that are shown."""
        return self.number - self.hidden_above


class NumericText(str):
    """A number or a date as its cell shows it, which may be with any unit or words."""

    __slots__ = ()


class StoredNumber(NumericText):
    """A number or a date as its cell shows it, with the exact value that the workbook stores."""

    __slots__ = ("value",)
    value: float | datetime | time | timedelta

    @classmethod
    def of(cls, text: str, value: float | datetime | time | timedelta) -> "StoredNumber":
        cell = cls(text)
        cell.value = value
        return cell


class CellRange(NamedTuple):
    """A rectangle of cells, counted from 0. It includes `bottom` and `right`."""

    top: int
    left: int
    bottom: int
    right: int

    def positions(self, height: int, width: int) -> Iterator[tuple[int, int]]:
        """The row and column of each of its cells that lies in a grid of this size."""
        rows = range(self.top, min(self.bottom + 1, height))
        return product(rows, range(self.left, min(self.right + 1, width)))


def is_number(cell: str) -> bool:
    return isinstance(cell, NumericText) or bool(NUMBER.fullmatch(MARKS.sub("", cell)))


def merge(rows: list[list[str]], merged: CellRange, shortens: bool = True) -> None:
    """Spreads a merged cell, so that each row that it spans has its value."""
    value = rows[merged.top][merged.left]
    if not value:
        return
    columns = slice(merged.left, merged.right + 1)
    for row in rows[merged.top : merged.bottom + 1]:
        width = len(row[columns])
        if width:
            row[columns] = [value] + [MERGED] * (width - 1)
        if shortens and len(value) > MAX_REPEATED_LENGTH:
            value = value[:MAX_REPEATED_LENGTH] + "…"


def side_by_side(rows: list[TableRow]) -> Iterator[list[TableRow]]:
    """Splits a sheet at empty columns, where the tables on either side start on different rows."""
    used_columns = {column for row in rows for column, cell in enumerate(row.cells) if cell}
    group_starts = sorted(column for column in used_columns if column - 1 not in used_columns)
    table_starts = group_starts[:1]
    previous_top = None
    for columns in slices(group_starts):
        top = next((row.number for row in rows if count_filled(row.cells[columns]) > 1), None)
        if not top:
            continue
        if previous_top and top != previous_top:
            table_starts.append(columns.start)
        previous_top = top
    for columns in slices(table_starts):
        grid = without_filler([row.cells[columns] for row in rows])
        yield [
            TableRow(row.number, cells, row.hidden_above)
            for row, cells in zip(rows, grid, strict=True)
        ]


def without_filler(grid: list[list[str]]) -> list[list[str]]:
    """A grid without the columns that only widen merged cells, which would repeat them in vain."""
    filler: set[int] = set()
    for cells in grid:
        if MERGED in cells:
            filler.update(column for column, cell in enumerate(cells) if cell == MERGED)
    for cells in grid:
        if not filler:
            return grid
        filler.difference_update(
            column for column, cell in enumerate(cells) if cell not in ("", MERGED)
        )
    return [[cell for column, cell in enumerate(cells) if column not in filler] for cells in grid]


def under_headers(rows: Iterable[TableRow]) -> Iterator[tuple[Header, TableRow]]:
    """Each row that holds something, with its table's header. A title has none.

    A header is not given as a row, unless no row comes under it. No row is narrower than it.
    """
    unread = (row for row in rows if any(row.cells))
    ahead = deque(islice(unread, LOOKAHEAD_ROWS))

    def next_row() -> TableRow:
        ahead.extend(islice(unread, 1))
        return ahead.popleft()

    header: Header = ()
    # The table's latest row with more than one value, or else its header.
    previous = TableRow(0, [])
    while ahead:
        row = next_row()
        if header and _starts_new_table(row, previous, header, ahead):
            header = ()
        if not header:
            if not ahead or _is_title(row, ahead):
                yield (), TableRow(row.number, _trimmed(row.cells))
                continue
            if MERGED in row.cells and len(ahead) > 1 and is_subheader(ahead[0], row, ahead[1]):
                previous = next_row()
                header = _two_level_header(row.cells, previous.cells)
            else:
                previous = row
                header = tuple(_trimmed(spread(row.cells)))
            row = next_row()
        if count_filled(row.cells) > 1:
            previous = row
        yield header, TableRow(row.number, _body_cells(row.cells, len(header)))


def padded(cells: Sequence[str], width: int) -> list[str]:
    return [*cells, *[""] * (width - len(cells))]


def slices(starts: list[int]) -> list[slice]:
    """From each start to the next, and from the last to the end."""
    return [slice(start, end) for start, end in pairwise([*starts, None])]


def count_filled(cells: list[str]) -> int:
    return len(cells) - cells.count("") - cells.count(MERGED)


def _trimmed(cells: list[str]) -> list[str]:
    """The cells without the marks of merging, and without the empty ones at the end."""
    cells = [cell.replace(MERGED, "") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def spread(cells: list[str]) -> list[str]:
    """The cells with a merged one's value in each of its columns."""
    if MERGED not in cells:
        return cells
    values = []
    value = ""
    for cell in cells:
        if cell != MERGED:
            value = cell
        elif len(value) > MAX_REPEATED_LENGTH:
            value = value[:REMINDER_LENGTH] + "…"
        values.append(value)
    return values


def _body_cells(cells: list[str], width: int) -> list[str]:
    """A row under a header of this width. A heading or a note across all of it stands once."""
    is_across = cells[1:width] == [MERGED] * (width - 1)
    return padded(_trimmed(cells if is_across else spread(cells)), width)


def _is_title(row: TableRow, ahead: deque[TableRow]) -> bool:
    table_width = max(count_filled(other.cells) for other in ahead)
    if count_filled(row.cells) != 1:
        row_width = len([cell for cell in row.cells if cell])
        return row_width <= table_width / 2
    if row.cells[0]:
        return table_width > 1
    # Over two columns, a header may leave its corner empty.
    return table_width > 2


def is_subheader(row: TableRow, above: TableRow, below: TableRow) -> bool:
    """Whether a row has no numbers but years, and names each column that is merged above it."""
    if any(is_number(cell) and not YEAR.fullmatch(cell) for cell in row.cells):
        return False
    pairs = zip_longest(above.cells, row.cells, fillvalue="")
    names = [lower for upper, lower in pairs if upper == MERGED]
    if "" in names or not count_filled(names):
        return False
    return not _starts_form(above.cells, row.cells, below.cells)


def _starts_form(upper: list[str], lower: list[str], below: list[str]) -> bool:
    """Whether two rows are labels beside their values, of which one happens to be wide.

    Beside its groups, a header of two levels mostly has one name for both rows. A form has two.
    """
    if any(cell.endswith((":", "：")) for cell in lower):
        return True
    merged = {column for column, cell in enumerate(upper) if cell == MERGED}
    starts = {column - 1 for column in merged} - merged
    has_two_labels = any(
        first and second and first != second and column not in merged and column not in starts
        for column, (first, second) in enumerate(zip(upper, lower, strict=False))
    )
    has_adjacent_groups = any(start - 1 in merged for start in starts)
    if not has_two_labels or has_adjacent_groups:
        return False
    # No header reaches down into its rows, as a form's photograph does.
    columns = zip(upper, lower, below, strict=False)
    if any(len(set(cells)) == 1 and cells[0] not in ("", MERGED) for cells in columns):
        return True
    # Under a header come figures or marks, and in a form more labels.
    values = [cell for column, cell in enumerate(below) if column in merged or column in starts]
    words = [
        cell for cell in values if any(map(str.isalpha, cell)) and not NO_VALUE.fullmatch(cell)
    ]
    return MERGED in values or not count_filled(values) or not all(map(is_number, words))


def _two_level_header(upper_cells: list[str], lower_cells: list[str]) -> Header:
    names = []
    for group, name in zip_longest(spread(upper_cells), spread(lower_cells), fillvalue=""):
        if group and name and group != name:
            names.append(f"{group} / {name}")
        else:
            names.append(group or name)
    return tuple(_trimmed(names))


def _starts_new_table(
    row: TableRow, previous: TableRow, header: Header, ahead: deque[TableRow]
) -> bool:
    """Whether, after a gap, words stand where there were numbers, or in unused columns."""
    follows_gap = row.position != previous.position + 1
    if not follows_gap or not ahead or ahead[0].position > row.position + 1:
        return False
    if count_filled(row.cells) < 2 or any(is_number(cell) for cell in row.cells):
        return False
    # A value that comes again in its column, as "IT" does, is not the column's name.
    below = [other for step, other in enumerate(ahead, 1) if other.position == row.position + step]
    if MERGED not in row.cells and any(_share_a_value(row, other) for other in [previous, *below]):
        return False
    for cell, above, name in zip_longest(row.cells, previous.cells, header, fillvalue=""):
        was_unused = not above and not name
        if not NO_VALUE.fullmatch(cell) and (is_number(above) or was_unused):
            return True
    return False


def _share_a_value(row: TableRow, other: TableRow) -> bool:
    pairs = zip(row.cells, other.cells, strict=False)
    return any(cell and cell == other_cell for cell, other_cell in pairs)
