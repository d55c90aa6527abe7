"""Tells a table's header from its rows, and names its columns."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from builder.knowledge import table_detection
from builder.knowledge.datatables.inference import dates, number_forms, wording
from builder.knowledge.datatables.inference.figures import (
    ColumnKinds,
    cell_at,
    filled,
    follows_gap,
    is_figure,
    is_placeholder,
    is_word,
    rows_under,
)
from builder.knowledge.table_detection import MERGED, YEAR, StoredNumber, TableRow, count_filled

MAX_LEVELS = 4
MAX_NAME_LENGTH = 120
MONTH = re.compile(r"(?:19|20)\d\d[-/.](?:0?[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])[-/.](?:19|20)\d\d")
EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+|https?://\S+")


def height(rows: Sequence[TableRow], start: int) -> int:
    """How many rows from this one on are a table's header."""
    if not _is_header(rows[start], rows_under(rows, start)):
        return 0
    end = start + 1
    while end < min(start + MAX_LEVELS, len(rows) - 1):
        if not _is_lower_level(rows[end], rows[end - 1], rows_under(rows, end)):
            break
        end += 1
    return end - start


def could_be_names(row: TableRow, below: Sequence[TableRow]) -> bool:
    """Whether a row has no figures, or only such as name columns: years, months or 1, 2, 3."""
    columns = [column for column in filled(row.cells) if is_figure(row.cells[column])]
    if not columns:
        return True
    figures = [row.cells[column] for column in columns]
    under = [cell for other in below for column in columns if (cell := cell_at(other, column))]
    if all(map(_is_period, figures)):
        under = [cell for cell in under if not is_placeholder(cell)]
        is_in_order = len(figures) > 1 or YEAR.fullmatch(figures[0]) or columns[0] > 0
        return bool(is_in_order and under) and sum(map(_is_period, under)) < len(under) / 3
    return _is_series(figures) and not any(
        _is_series([cell_at(other, column) for column in columns]) for other in below
    )


def is_upper_level(title: TableRow, header: TableRow) -> bool:
    """Whether what looks like a title names a group of the columns just under it."""
    columns = filled(title.cells)
    if follows_gap(header, title) or columns[0] <= filled(header.cells)[0]:
        return False
    if MERGED in title.cells:
        return True
    name = cell_at(header, columns[0])
    return len(header.cells) > 2 and name != "" and (not header.cells[0] or is_figure(name))


def names(header: Sequence[TableRow], width: int) -> list[str]:
    """The name of each column, which is empty where the header has none."""
    levels = [table_detection.padded(row.cells, width)[:width] for row in header]
    for upper, lower in pairwise(levels):
        # A row of units has a dash where there is none.
        lower[:] = ["" if name in ("-", "–", "—") else name for name in lower]
        if MERGED not in upper:
            _mark_groups(upper, lower)
    columns = zip(*map(table_detection.spread, levels), strict=True)
    joined = [" / ".join(dict.fromkeys(filter(None, words))) for words in columns]
    return [wording.shortened(name, MAX_NAME_LENGTH) for name in joined] or [""] * width


def unique(given: Iterable[str]) -> list[str]:
    """The names, with a number after each that repeats an earlier one in any letter case."""
    given = list(given)
    reserved = {name.casefold() for name in given}
    seen: dict[str, int] = {}
    result = []
    for name in given:
        key = name.casefold()
        if key in seen:
            while f"{key} {seen[key]}" in reserved:
                seen[key] += 1
            name = f"{name} {seen[key]}"
            reserved.add(name.casefold())
        else:
            seen[key] = 2
        result.append(name)
    return result


def key_of(row: TableRow) -> tuple[str, ...]:
    """What a header has in common with its repetitions."""
    return tuple(row.cells[column].casefold() for column in filled(row.cells))


def _is_header(row: TableRow, below: Sequence[TableRow]) -> bool:
    if not below:
        return not any(map(is_figure, row.cells))
    below = [other for other in below if key_of(other) != key_of(row)]
    kinds = ColumnKinds(below)
    columns = filled(row.cells)
    alike = sum(_is_like_those_below(row, column, below) for column in columns)
    contrasts = kinds.words_over_figures(row)
    if could_be_names(row, below):
        return contrasts > 0 or any(map(is_figure, row.cells)) or alike < len(columns) / 2
    if contrasts:
        # One stray word among the first row's figures does not make a header of it.
        return contrasts >= alike or is_word(cell_at(row, min(kinds.figures)))
    has_empty_corner = not row.cells[0] and all(other.cells[0] for other in below)
    return len(below) > 1 and (has_empty_corner or _are_plainer(row, below)) and not alike


def _is_like_those_below(row: TableRow, column: int, below: Sequence[TableRow]) -> bool:
    """Whether a cell comes again in its column, or is written as the others there are."""
    cell = row.cells[column]
    under = [text for other in below if (text := cell_at(other, column))]
    if cell in under or EMAIL.fullmatch(cell):
        return True
    shape = number_forms.shape_of(cell)
    same = sum(number_forms.shape_of(text) == shape for text in under)
    return "9" in shape and same > len(under) / 2


def _are_plainer(row: TableRow, below: Sequence[TableRow]) -> bool:
    """Whether a row's figures are rising whole numbers, and none under them is a bare one."""
    columns = [column for column in filled(row.cells) if is_figure(row.cells[column])]
    figures = [row.cells[column] for column in columns]
    if len(figures) < 2 or not all(map(_is_whole, figures)):
        return False
    under = [cell_at(other, column) for other in below for column in columns]
    return figures == sorted(figures, key=int) and not any(map(str.isdecimal, under))


def _is_lower_level(row: TableRow, above: TableRow, below: Sequence[TableRow]) -> bool:
    if follows_gap(row, above) or key_of(row) == key_of(above) or not could_be_names(row, below):
        return False
    columns = [column for column in filled(row.cells) if not is_placeholder(row.cells[column])]
    if not columns or (columns == [0] and len(above.cells) > 1):
        return False
    if any(map(is_figure, row.cells)) and len(set(key_of(above))) > filled(row.cells)[-1]:
        # Years are a lower level only under a group's name.
        return False
    # A title may have a date beside it.
    starts_anew = above.cells[0] and row.cells[0] not in ("", above.cells[0])
    is_distinct = len(set(key_of(row))) == len(columns)
    if starts_anew and is_distinct and count_filled(above.cells) < len(columns):
        return False
    kinds = ColumnKinds(below)
    over_figures = [column for column in columns if column in kinds.figures]
    if MERGED in above.cells and table_detection.is_subheader(row, above, below[0]):
        return bool(over_figures) or not any(_is_like_those_below(row, c, below) for c in columns)
    if not over_figures or any(_is_like_those_below(row, column, below) for column in columns):
        return False
    fills_gaps = any(cell_at(above, column) in ("", MERGED) for column in columns)
    repeats = len(set(key_of(above))) < count_filled(above.cells)
    has_corner = row.cells[0] in ("", above.cells[0])
    # Such as the names in a second language.
    names_all = len(over_figures) > 1 and set(over_figures) == kinds.figures
    return fills_gaps or repeats or has_corner or (names_all and is_distinct)


def _mark_groups(upper: list[str], lower: list[str]) -> None:
    """Merges each name with the empty cells after it. A CSV file has lost its merging."""
    for column in range(1, len(upper)):
        continues = upper[column - 1] and lower[column - 1] and lower[column]
        if not upper[column] and continues and (column > 1 or not lower[0]):
            upper[column] = MERGED


def _is_period(cell: str) -> bool:
    if isinstance(cell, StoredNumber) and not isinstance(cell.value, int | float):
        return True
    return bool(YEAR.fullmatch(cell) or MONTH.fullmatch(cell) or dates.written(cell))


def _is_whole(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 10


def _is_series(cells: list[str]) -> bool:
    """Whether some cells count up in small even steps, as days or shoe sizes do."""
    if len(cells) < 3 or not all(map(_is_whole, cells)):
        return False
    steps = {int(second) - int(first) for first, second in pairwise(cells)}
    return steps in ({1}, {2})
