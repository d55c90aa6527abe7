"""Finds the groups of a pivot table, whose subtotals look like any other row.

Its grand total gives them away: the rows add up to exactly twice as much.
"""

import math

from builder.knowledge.datatables.inference.sums import Amounts


def groups(amounts: list[Amounts], rows: list[int], total: int) -> dict[int, list[int]]:
    """Each subtotal among these rows, with the rows that it sums. It is above them or below."""
    columns = [column for column in amounts if column[total] and _is_twice(column, rows, total)]
    if not columns:
        return {}
    return _leading(columns, rows) or _leading(columns, rows[::-1])


def _is_twice(column: Amounts, rows: list[int], total: int) -> bool:
    return math.isclose(sum(column[row] or 0 for row in rows), 2 * (column[total] or 0))


def _leading(columns: list[Amounts], rows: list[int]) -> dict[int, list[int]]:
    """The groups, if the rows are nothing but subtotals that each lead their rows."""
    found: dict[int, list[int]] = {}
    head = None
    sums: list[float] = []
    for row in rows:
        own = [column[row] or 0 for column in columns]
        if head is None and found and not any(own):
            found[next(reversed(found))].append(row)
        elif head is None:
            head, sums = row, [0] * len(columns)
            found[head] = []
        else:
            found[head].append(row)
            sums = [so_far + amount for so_far, amount in zip(sums, own, strict=True)]
            if all(map(math.isclose, sums, (column[head] or 0 for column in columns))):
                head = None
    return found if head is None else {}
