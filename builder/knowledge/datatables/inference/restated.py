"""Rows that say again what others do, without being their sum: profits and "of which" rows."""

from collections.abc import Collection

from builder.knowledge.datatables.inference.labels import RowLabel
from builder.knowledge.datatables.inference.row_facts import RowFacts
from builder.knowledge.datatables.inference.sums import ROUNDING, Amounts

# Every choice of signs is tried for this many amounts.
MAX_SIGNED_TERMS = 10
MAX_UNMARKED_PARTS = 20


def results(rows: RowFacts, totals: Collection[int]) -> set[int]:
    """The profits and losses of a statement, if one of them follows from the rows above it."""
    called = [index for index in rows.called(RowLabel.RESULT) if index > 1]
    called = [index for index in called if rows.count_amounts(index) and not rows.other_keys(index)]
    for previous, index in zip([0, *called], called, strict=False):
        follows = [
            _is_signed_sum(amount, _terms(column, range(previous, index), totals))
            for column in rows.amounts
            if (amount := column[index])
        ]
        if sum(follows) * 2 >= len(follows):
            return set(called)
    return set()


def parts(rows: RowFacts) -> dict[int, int]:
    """Each row that is a part of one above it, with that row."""
    wholes: dict[int, int] = {}
    for index in rows.called(RowLabel.PART):
        whole = wholes.get(index - 1, index - 1)
        if whole < 0 or rows.has_own_name(index) or not rows.count_amounts(whole):
            continue
        rest = _rest_of_parts(rows, whole, index)
        if cell := rows.labelled.get(whole):
            # What a total at the top is made of is the table's data.
            is_total = cell.label not in (RowLabel.RESULT, RowLabel.CARRIED, RowLabel.PART)
            if (is_total and (not whole or rest)) or cell.label == RowLabel.PART:
                continue
        wholes.update(dict.fromkeys([index, *rest], whole))
    return wholes


def _rest_of_parts(rows: RowFacts, whole: int, index: int) -> range:
    """The rows after a first "of which" that have no such words, but make up the whole with it."""
    columns = [column for column in rows.amounts if column[whole]]
    if index == whole + 1:
        for last in range(index + 1, min(index + MAX_UNMARKED_PARTS, rows.height)):
            if last in rows.labelled:
                break
            matches = sum(
                abs(sum(filter(None, column[index : last + 1])) - (column[whole] or 0)) < 1e-6
                for column in columns
            )
            if matches * 2 >= len(columns):
                return range(index + 1, last + 1)
    return range(0)


def _terms(column: Amounts, run: range, totals: Collection[int]) -> list[float]:
    """The amounts in a run of rows, with each total in place of those that it sums."""
    terms: list[float] = []
    for index in run:
        if not (amount := column[index]):
            continue
        if index in totals:
            starts = reversed(range(len(terms)))
            start = next((i for i in starts if _is_close(sum(terms[i:]), amount)), len(terms))
            del terms[start:]
        terms.append(amount)
    return terms


def _is_signed_sum(amount: float, terms: list[float]) -> bool:
    """Whether an amount is the first of some others, with each of the rest added or taken away."""
    if len(terms) < 2:
        return False
    if len(terms) > MAX_SIGNED_TERMS:
        sums = {sum(terms[:cut]) - sum(terms[cut:]) for cut in range(1, len(terms) + 1)}
    else:
        sums = {terms[0]}
        for term in terms[1:]:
            sums = {so_far + sign * term for so_far in sums for sign in (1, -1)}
    return any(_is_close(candidate, amount) for candidate in sums)


def _is_close(candidate: float, amount: float) -> bool:
    return abs(candidate - amount) <= abs(amount) * ROUNDING
