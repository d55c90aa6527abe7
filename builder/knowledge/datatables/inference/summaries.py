"""The table of the totals that were set apart, and the notes on totals."""

import math
from collections.abc import Sequence

from builder.knowledge.datatables.inference import headers, wording
from builder.knowledge.datatables.inference.columns import TypedColumn
from builder.knowledge.datatables.inference.figures import is_figure
from builder.knowledge.datatables.types import ColumnType, DataTable, TableColumn, Value

MAX_QUOTED_TOTALS = 4
MAX_QUOTED_AMOUNTS = 4
MAX_CHECKED_ROWS = 200


def totals_table(
    indexes: list[int],
    numbers: list[int],
    cells: Sequence[Sequence[str]],
    columns: list[TypedColumn],
    sections: list[str],
    wholes: dict[int, int],
) -> DataTable:
    """The rows at these indexes, each with its number in the sheet, its label and its amounts.

    The label of a row that is a part of another, as `wholes` says, starts with that row's.
    """
    amounts = [
        column
        for column in columns
        if column.is_numeric and any(column.values[index] is not None for index in indexes)
    ]
    heads = [TableColumn("row", ColumnType.INTEGER), TableColumn("label", ColumnType.TEXT)]
    heads += [TableColumn(column.name, column.type, column.unit) for column in amounts]
    if sections:
        heads.append(TableColumn("Section", ColumnType.TEXT))
    # The amounts keep the names that they have in the table itself.
    ordered = [*heads[2:], *heads[:2]]
    for head, name in zip(ordered, headers.unique(head.name for head in ordered), strict=True):
        head.name = name
    rows = []
    for index in indexes:
        texts = [
            own[at]
            for at in (wholes.get(index, index), index)
            for own, column in zip(cells, columns, strict=True)
            if own[at] and not (column.is_numeric and is_figure(own[at]))
        ]
        row: list[Value] = [numbers[index], " ".join(dict.fromkeys(texts)) or None]
        row += [column.values[index] for column in amounts]
        if sections:
            row.append(sections[index] or None)
        rows.append(tuple(row))
    note = "These are the file's own totals and statistics. Look them up, and never sum them."
    return DataTable("", "", heads, rows, [note])


def note_on_totals(totals: DataTable) -> str:
    """Which rows were set apart, with the last few in full."""
    where = wording.rows(int(row[0] or 0) for row in totals.rows)
    quoted = []
    for row in totals.rows[-MAX_QUOTED_TOTALS:]:
        pairs = [
            f"{column.name} {value:.15g}"
            for column, value in zip(totals.columns[2:], row[2:], strict=True)
            if isinstance(value, int | float)
        ]
        label = wording.quoted(str(row[1])) if row[1] else f"row {row[0]}"
        quoted.append(f"{label} ({', '.join(pairs[-MAX_QUOTED_AMOUNTS:]) or 'no amount'})")
    return (
        f"Totals are left out, so that nothing counts twice: {where}. "
        f"They are in this table's totals table: {'; '.join(quoted)}."
    )


def notes_on_total_columns(columns: list[TypedColumn]) -> list[str]:
    """A note for each column that is the sum of those just before it, or just after it."""
    notes = []
    amounts = [column for column in columns if column.is_numeric]
    samples = [[float(value or 0) for value in c.values[:MAX_CHECKED_ROWS]] for c in amounts]
    for index, column in enumerate(amounts):
        for step in (-1, 1):
            if parts := _parts_of(samples, index, step):
                first, last = amounts[min(parts)].name, amounts[max(parts)].name
                joint = "and" if len(parts) == 2 else "to"
                notes.append(
                    f'"{column.name}" is the sum of "{first}" {joint} "{last}". '
                    "Do not add it to them."
                )
                break
    return notes[: wording.MAX_LISTED]


def _parts_of(samples: list[list[float]], index: int, step: int) -> range | None:
    """The columns beside one that add up to it in every row."""
    own = samples[index]
    if sum(map(bool, own)) < 2:
        return None
    probe = next(row for row, value in enumerate(own) if value)
    so_far = 0.0
    for other in range(index + step, len(samples) if step > 0 else -1, step)[:MAX_CHECKED_ROWS]:
        so_far += samples[other][probe]
        parts = range(index + step, other + step, step)
        if (
            math.isclose(so_far, own[probe], abs_tol=0.011)
            and sum(any(samples[p]) for p in parts) > 1
        ):
            sums = map(sum, zip(*(samples[part] for part in parts), strict=True))
            if all(math.isclose(a, b, abs_tol=0.011) for a, b in zip(sums, own, strict=True)):
                return parts
    return None
