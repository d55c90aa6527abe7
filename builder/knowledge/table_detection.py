"""Finds the tables in rows of cells, as people lay them out."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

# Stands in a cell that is merged with the one to its left. No text that we read holds it.
MERGED = "\0"
LOOKAHEAD = 12
NUMBER = re.compile(r"[-+(]?[$€£¥￥]? ?\d[\d.,:/ -]*[%)€元]?")
NO_VALUE = re.compile(
    r"(?i)[-–—/?.]*|#?n[/.]?a\.?|tb[acd]|none|null|nil|unknown|pending|暂?无|待定|未知"
)

Header = tuple[str, ...]


class TableRow(NamedTuple):
    number: int
    cells: list[str]


def merge(rows: list[list[str]], top: int, left: int, bottom: int, right: int) -> None:
    """Spreads a merged cell, so that each row that it spans has its value."""
    value = rows[top][left]
    for number, row in enumerate(rows[top : bottom + 1] if value else []):
        width = len(row[left : right + 1])
        shown = value if number == 0 or len(value) <= 100 else value[:100] + "…"
        row[left : right + 1] = [shown, *[MERGED] * (width - 1)][:width]


def side_by_side(rows: list[TableRow]) -> Iterator[list[TableRow]]:
    """Parts a sheet at empty columns, where the tables on either side start on different rows."""
    used = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})
    starts = [c for before, c in zip([-2, *used], used, strict=False) if c > before + 1]
    cuts, top = starts[:1], None
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        first = next((row.number for row in rows if _filled(row.cells[start:end]) > 1), None)
        if top and first and first != top:
            cuts.append(start)
        top = first or top
    for start, end in zip(cuts, [*cuts[1:], None], strict=False):
        yield [TableRow(row.number, row.cells[start:end]) for row in rows]


def under_headers(rows: Iterable[TableRow]) -> Iterator[tuple[Header, TableRow]]:
    """Each row that holds something, with its table's header. A title has none.

    A header is not given as a row, unless no row comes under it.
    """
    rest = (row for row in rows if any(row.cells))
    ahead = deque(islice(rest, LOOKAHEAD))

    def take() -> TableRow:
        ahead.extend(islice(rest, 1))
        return ahead.popleft()

    header: Header = ()
    last = TableRow(0, [])
    while ahead:
        row = take()
        if header and _starts_another(row, last, header, ahead):
            header = ()
        if header:
            last = row if _filled(row.cells) > 1 else last
            yield header, _plain(row)
        elif not ahead or _is_title(row, ahead):
            yield (), _plain(row)
        else:
            two_levels = MERGED in row.cells and len(ahead) > 1 and _is_subheader(ahead[0], row)
            last = take() if two_levels else row
            header = _header(row.cells, last.cells) if two_levels else tuple(_plain(row).cells)
            row = take()
            last = row if _filled(row.cells) > 1 else last
            yield header, _plain(row)


def _filled(cells: list[str]) -> int:
    return sum(cell not in ("", MERGED) for cell in cells)


def _plain(row: TableRow) -> TableRow:
    cells = [cell.replace(MERGED, "") for cell in row.cells]
    while cells and not cells[-1]:
        cells.pop()
    return TableRow(row.number, cells)


def _is_title(row: TableRow, ahead: deque[TableRow]) -> bool:
    widest = max(_filled(other.cells) for other in ahead)
    if _filled(row.cells) == 1:
        # Over two columns, a header may leave its corner empty.
        return widest > (1 if row.cells[0] else 2)
    return sum(map(bool, row.cells)) <= widest / 2


def _is_subheader(row: TableRow, above: TableRow) -> bool:
    years = all(re.fullmatch(r"(19|20)\d\d", c) for c in row.cells if NUMBER.fullmatch(c))
    pairs = zip(above.cells, row.cells, strict=False)
    return years and all(cell not in ("", MERGED) for over, cell in pairs if over == MERGED)


def _header(upper: list[str], lower: list[str]) -> Header:
    names, over = [], ""
    for cell, under in zip_longest(upper, lower, fillvalue=""):
        over = over if cell == MERGED else cell
        names.append(" / ".join(dict.fromkeys(filter(None, [over, under.replace(MERGED, "")]))))
    return tuple(_plain(TableRow(0, names)).cells)


def _starts_another(row: TableRow, last: TableRow, header: Header, ahead: deque[TableRow]) -> bool:
    """After a gap, words stand where there were numbers, or in columns that had nothing."""
    if row.number == last.number + 1 or not ahead or ahead[0].number > row.number + 1:
        return False
    if _filled(row.cells) < 2 or any(NUMBER.fullmatch(cell) for cell in row.cells):
        return False
    # A value that comes again in its column, as "IT" does, is not the column's name.
    below = [other for step, other in enumerate(ahead, 1) if other.number == row.number + step]
    pairs = (pair for other in [last, *below] for pair in zip(row.cells, other.cells, strict=False))
    if MERGED not in row.cells and any(cell and cell == other for cell, other in pairs):
        return False
    return any(
        not NO_VALUE.fullmatch(cell) and (NUMBER.fullmatch(above) or not (above or name))
        for cell, above, name in zip_longest(row.cells, last.cells, header, fillvalue="")
    )
