"""Tells tables that stand side by side from one table with an empty column."""

from collections.abc import Sequence

from builder.knowledge import table_detection
from builder.knowledge.datatables.inference import dates, headers, labels
from builder.knowledge.datatables.inference.figures import (
    SAMPLE_ROWS,
    ColumnKinds,
    follows_gap,
    is_figure,
    rows_under,
)
from builder.knowledge.table_detection import MERGED, TableRow, count_filled


def split(rows: list[TableRow]) -> list[tuple[int, list[TableRow]]]:
    """The first column and the rows of each side. No row is empty."""
    # A title may run across the gap.
    masks = {
        bytes(map(bool, row.cells))
        for row in rows
        if MERGED not in row.cells or count_filled(row.cells) > 1
    }
    used = {column for mask in masks if sum(mask) > 1 for column, bit in enumerate(mask) if bit}
    groups = table_detection.slices(sorted(column for column in used if column - 1 not in used))
    starts = [0]
    previous = groups[0] if groups else slice(0)
    for group in groups[1:]:
        left = _within(rows, previous)
        if not any(count_filled(row.cells) > 1 for row in left):
            left = _within(rows, slice(max(starts[-1], groups[0].start), group.start))
        if _are_apart(left, _within(rows, group), is_wide_gap=group.start - 2 not in used):
            starts.append(group.start)
        previous = group
    if len(starts) == 1:
        return [(0, rows)]
    return [(side.start, _within(rows, side)) for side in table_detection.slices(starts)]


def _within(rows: list[TableRow], columns: slice) -> list[TableRow]:
    return [
        TableRow(row.number, cells, row.hidden_above)
        for row in rows
        if count_filled(cells := row.cells[columns])
    ]


def _are_apart(left: list[TableRow], right: list[TableRow], is_wide_gap: bool) -> bool:
    full_left = [row for row in left if count_filled(row.cells) > 1]
    full_right = [row for row in right if count_filled(row.cells) > 1]
    if not full_left or not right:
        return False
    lower_right = sum(row.number > left[-1].number for row in right)
    if len(full_right) < 2:
        # A label and its value, such as a rate that the formulas use.
        is_setting = len(right) == 1 < len(left) - 1 and any(map(is_figure, right[0].cells))
        return lower_right > 1 or is_setting
    tops = _common_header(full_left, full_right)
    if not tops:
        return True
    left_top, right_top = full_left[tops[0]], full_right[tops[1]]
    if left_top.cells[0] and left_top.cells[0] == right_top.cells[0]:
        # Groups of figures repeat their names too, as in "Units, Price" for each year.
        return _has_keys(full_left, tops[0]) and _has_keys(full_right, tops[1])
    if lower_right > 1:
        return True
    if not _has_keys(full_right, tops[1]):
        return False
    both_have_titles = left[0].number < left_top.number and right[0].number < right_top.number
    if lower_right or is_wide_gap or both_have_titles or labels.says_total(right[-1].cells):
        return True
    lower_left = sum(
        row.number > right[-1].number and not labels.says_total(row.cells) for row in full_left
    )
    is_dense = right[-1].position - right[0].position < len(right) + 1
    has_figures = all(ColumnKinds(rows[1:SAMPLE_ROWS]).figures for rows in (full_left, full_right))
    return is_dense and lower_left > (0 if has_figures else 1)


def _common_header(left: Sequence[TableRow], right: Sequence[TableRow]) -> tuple[int, int] | None:
    """The index on each side of a row that starts both, if they start together."""
    if left[0].number == right[0].number:
        return 0, 0
    indexes = {row.number: index for index, row in enumerate(left[: 2 * SAMPLE_ROWS])}
    for on_right in range(2):
        on_left = indexes.get(right[on_right].number)
        if on_left is None:
            continue
        under = rows_under(left, on_left)
        starts = not on_left or follows_gap(left[on_left], left[on_left - 1])
        if (
            (starts or ColumnKinds(under).words_over_figures(left[on_left]))
            and headers.could_be_names(left[on_left], under)
            and headers.could_be_names(right[on_right], rows_under(right, on_right))
        ):
            return on_left, on_right
    return None


def _has_keys(rows: Sequence[TableRow], header: int) -> bool:
    """Whether the first column says what each row is about: with names, dates or a count."""
    cells = [row.cells[0] for row in rows_under(rows, header) if not labels.says_total(row.cells)]
    if len(cells) > 1 and all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return [int(cell) - int(cells[0]) for cell in cells] == list(range(len(cells)))
    return all(cell and (not is_figure(cell) or dates.written(cell)) for cell in cells)
