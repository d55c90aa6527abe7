"""Tells a ledger's entries from its totals and balances, which may have dates as they do."""

from collections.abc import Callable

from builder.knowledge.datatables.inference import labels
from builder.knowledge.datatables.inference.labels import RowLabel
from builder.knowledge.datatables.inference.row_facts import RowFacts

# Whether a row is the sum of a run of at least so many rows.
AddsUp = Callable[[int, int], bool]

# How many rows with a label are asked whether that label marks totals.
MAX_PEERS = 20
# Of a last row that is complete. Two rows add up to a third by chance.
MIN_SUMMED_ROWS = 3


def is_carried(rows: RowFacts, index: int, adds_up: AddsUp) -> bool:
    """Whether a row is a balance or a running total. "Carried over" may be a status too."""
    if rows.has_own_name(index) or rows.is_remark(index):
        return False
    if all(column[index] is None for column in rows.amounts):
        return False
    twins = _twins(rows, index)
    if any(adds_up(row, 2) or rows.labelled[row] != rows.labelled[index] for row in twins):
        return True
    if labels.may_be_entry(rows.labelled[index].text):
        if rows.is_dated(index):
            return bool(twins) and adds_up(index, 2)
        return adds_up(index, 2) or (rows.lacking(index) > 0 and not rows.other_keys(index))
    if adds_up(index, 2):
        return True
    if rows.lacking(index) or index - 1 in rows.labelled:
        return True
    if not rows.texts.isdisjoint(rows.other_keys(index)):
        return False
    return bool(rows.dates) or len(rows.called(RowLabel.CARRIED)) > 1


def is_dated_total(rows: RowFacts, index: int, adds_up: AddsUp) -> bool:
    """Whether a row with a date and a word such as "Total", which a payee may have, is one."""
    cell = rows.labelled[index]
    if rows.has_own_name(index) or rows.is_remark(index) or not adds_up(index, 1):
        return False
    if rows.lacking(index) and adds_up(index, 2):
        return True
    peers = [row for row in rows.called(cell.label)[:MAX_PEERS] if rows.is_dated(row)]
    adding = [row for row in peers if adds_up(row, 1)]
    if len(adding) > max(1, len(peers) / 2):
        return any(adds_up(row, 2) for row in adding)
    is_bare = cell.label in labels.CALLED_TOTAL and rows.texts.isdisjoint(rows.other_keys(index))
    return is_bare and index == rows.height - 1 and adds_up(index, MIN_SUMMED_ROWS)


def _twins(rows: RowFacts, index: int) -> list[int]:
    """The rows beside one that take the same amounts over a page's end."""
    return [
        other
        for other in (index - 1, index + 1)
        if other in rows.labelled
        and rows.labelled[other].label == RowLabel.CARRIED
        and all(column[other] == column[index] for column in rows.amounts)
    ]
