"""Turns a table's rows into named columns of tidy texts."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from builder.knowledge import normalize
from builder.knowledge.datatables.inference import headers, wording
from builder.knowledge.datatables.inference.figures import filled, is_word
from builder.knowledge.spreadsheets import addresses
from builder.knowledge.table_detection import MERGED, StoredNumber, TableRow

# Zero-width spaces, and the marks of direction that come with a pasted number.
INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
UNTIDY = re.compile("[\0-\x09\x0b-\x1f\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff\ud800-\udfff]")
# How exports keep Excel from making a number of an id: ="00420" and '00420.
AS_TEXT = re.compile(r"""="([^"]*)"|'(\d+)""")
STRUCK = re.compile(r"~~([^~]+)~~")
# Past the header's end. One broken row must not widen a long table by thousands of columns.
MAX_UNNAMED_COLUMNS = 30


@dataclass
class TableCells:
    """The columns of a table that have a name or a value."""

    names: list[str] = field(default_factory=list)
    columns: list[Sequence[str]] = field(default_factory=list)
    # Where each column is in its sheet, counted from 0.
    places: list[int] = field(default_factory=list)
    # By a row's index, the names of the columns in which it is struck out.
    struck: dict[int, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def of(
    header: list[TableRow], rows: list[TableRow], places: Sequence[int], is_csv: bool
) -> TableCells:
    """`places` has the sheet's column for each cell of a row."""
    table = TableCells()
    header_width = max((len(row.cells) for row in header), default=0)
    grid = [row.cells for row in rows]
    if header and is_csv:
        header = _with_corner(header, grid)
        header_width = max(len(row.cells) for row in header)
        table.notes += _notes_on_ragged_rows(rows, header_width)
    usual_width = sorted(map(len, grid))[len(grid) // 2] if grid else 0
    limit = max(header_width, usual_width) + MAX_UNNAMED_COLUMNS
    grid = [cells if len(cells) <= limit else _folded(cells, limit) for cells in grid]
    columns: list[Sequence[str]] = list(zip_longest(*grid, fillvalue=""))
    width = max(header_width, len(columns))
    columns += [("",) * len(rows)] * (width - len(columns))
    names = headers.names(header, width)
    own_names = {column for row in header[-1:] for column in filled(row.cells)}
    for index, (name, cells) in enumerate(zip(names, columns, strict=True)):
        name = _tidy(name) or f"column {addresses.column_name(places[index])}"
        cells = _tidy_column(cells, name, table.struck)
        if any(cells) or index in own_names:
            table.names.append(name)
            table.columns.append(cells)
            table.places.append(places[index])
    table.names = headers.unique(table.names)
    return table


def _with_corner(header: list[TableRow], grid: list[list[str]]) -> list[TableRow]:
    """The header, moved right if it has no cell over the names of the rows, as R writes it."""
    width = len(header[0].cells)
    if len(header) == 1 < len(grid) and all(
        len(cells) == width + 1 and cells[-1] for cells in grid
    ):
        first = [cells[0] for cells in grid]
        if len(set(first)) == len(first) and not any(is_word(cells[-1]) for cells in grid[:20]):
            return [row._replace(cells=["", *row.cells]) for row in header]
    return header


def _notes_on_ragged_rows(rows: list[TableRow], width: int) -> list[str]:
    long = [row.number for row in rows if len(row.cells) > width and any(row.cells[width:])]
    if not long:
        return []
    return [f"There are more cells than names in {wording.rows(long)}, so values may be shifted."]


def _folded(cells: list[str], width: int) -> list[str]:
    rest = [cell for cell in cells[width - 1 :] if cell not in ("", MERGED)]
    return [*cells[: width - 1], " ".join(rest)]


def _tidy_column(cells: Sequence[str], name: str, struck: dict[int, list[str]]) -> Sequence[str]:
    text = "\n".join(cells)
    is_tidy = (
        not UNTIDY.search(text)
        and text.count("\n") < len(cells)
        and not any(mark in text for mark in ("~~", '="', "\n'"))
        and not text.startswith("'")
        and unicodedata.is_normalized("NFC", text)
    )
    if is_tidy:
        return cells
    for index, cell in enumerate(cells):
        if STRUCK.fullmatch(cell):
            struck.setdefault(index, []).append(name)
    return list(map(_tidy, cells))


def _tidy(cell: str) -> str:
    if cell == MERGED:
        return ""
    text = str(cell)
    if match := STRUCK.fullmatch(text) or AS_TEXT.fullmatch(text):
        text = match[match.lastindex or 0]
    text = " ".join(normalize.clean(INVISIBLE.sub("", text)).split())
    if text == cell:
        return cell
    if isinstance(cell, StoredNumber):
        return StoredNumber.of(text, cell.value)
    return text
