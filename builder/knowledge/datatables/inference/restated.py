"""Rows that say again what others do, without being their sum: profits and "of which" rows."""

import math
import re
from collections.abc import Collection, Iterator

from builder.knowledge.datatables.inference.labels import CALLED_TOTAL, RowLabel
from builder.knowledge.datatables.inference.row_facts import RowFacts
from builder.knowledge.datatables.inference.sums import ROUNDING, Amounts, significant_digits

# Every choice of signs is tried for this many amounts.
MAX_SIGNED_TERMS = 10
MAX_UNMARKED_PARTS = 20
# With no total to check them, unmarked parts must add up in this many digits.
MIN_DIGITS = 3
# "Net sales" may be where a statement starts, and so follow from nothing.
TOP_LINE = re.compile(r"(?i)sales|revenue")
FIRST_NAME = re.compile(r"Davon [A-Z]")


def results(rows: RowFacts, totals: Collection[int]) -> set[int]:
    """The profits and losses of a statement, if one of them follows from the rows above it."""
    called = [index for index in rows.called(RowLabel.RESULT) if index > 1]
    called = [index for index in called if rows.count_amounts(index) and not rows.other_keys(index)]
    proven = set()
    for previous, index in zip([0, *called], called, strict=False):
        follows = [
            _is_signed_sum(amount, _terms(column, range(previous, index), totals))
            for column in rows.amounts
            if (amount := column[index])
        ]
        if sum(follows) * 2 >= len(follows):
            proven.add(index)
    if not proven:
        return set()
    return proven | {index for index in called if not TOP_LINE.search(rows.labelled[index].text)}


def parts(rows: RowFacts) -> dict[int, int]:
    """Each row that is a part of one above it, with that row."""
    wholes: dict[int, int] = {}
    for index in rows.called(RowLabel.PART):
        whole = wholes.get(index - 1, index - 1)
        if whole >= 0 and _is_part(rows, index, whole):
            wholes[index] = whole
    return wholes | _unmarked_parts(rows, wholes) if wholes else {}


def _is_part(rows: RowFacts, index: int, whole: int) -> bool:
    if rows.has_own_name(index) or rows.has_own_date(index) or rows.is_remark(index):
        return False
    if FIRST_NAME.match(rows.labelled[index].text) and len(rows.labelled) == 1:
        return False
    cell = rows.labelled.get(whole)
    if cell and cell.label == RowLabel.PART:
        return False
    is_total = cell and cell.label not in (RowLabel.RESULT, RowLabel.CARRIED)
    # What a total at the top is made of is the table's data.
    if is_total and (not whole or _completion(rows, whole, index)):
        return False
    return rows.count_amounts(whole) > 0


def _unmarked_parts(rows: RowFacts, wholes: dict[int, int]) -> dict[int, int]:
    """The parts that follow a first "of which" without such words, as 其中 is written once."""
    firsts = [i for i, whole in wholes.items() if i == whole + 1 and i + 1 not in wholes]
    completions = {index: _completion(rows, index - 1, index) for index in firsts}
    found = {row: index - 1 for index, run in completions.items() for row in run}
    totals = [index for label in CALLED_TOTAL for index in rows.called(label)]
    if len(totals) == 1:
        # The table's total shows how much is counted twice.
        counted = [index for index in range(rows.height) if index not in rows.labelled]
        excess = [_sum(column, counted) - (column[totals[0]] or 0) for column in rows.amounts]
        if _agreeing(rows, [], excess):
            return {}
        if _agreeing(rows, found, excess):
            return found
        for index in firsts:
            for run in _runs_after(rows, index):
                if _agreeing(rows, run, excess):
                    return dict.fromkeys(run, index - 1)
    return {
        row: whole
        for row, whole in found.items()
        if significant_digits(_completed(rows, whole, completions[whole + 1])) >= MIN_DIGITS
    }


def _completion(rows: RowFacts, whole: int, index: int) -> range:
    """The unlabelled rows after a part that make up the whole with it."""
    return next((run for run in _runs_after(rows, index) if _completed(rows, whole, run)), range(0))


def _completed(rows: RowFacts, whole: int, run: range) -> list[float]:
    amounts = [column[whole] or 0 for column in rows.amounts]
    return _agreeing(rows, range(whole + 1, run.stop), amounts)


def _runs_after(rows: RowFacts, index: int) -> Iterator[range]:
    for last in range(index + 1, min(index + MAX_UNMARKED_PARTS, rows.height)):
        if last in rows.labelled:
            return
        yield range(index + 1, last + 1)


def _agreeing(rows: RowFacts, indexes: Collection[int], amounts: list[float]) -> list[float]:
    """Of an amount for each column, those that some rows add up to, if at least half are."""
    found = [
        amount
        for column, amount in zip(rows.amounts, amounts, strict=True)
        if (amount or not indexes) and math.isclose(_sum(column, indexes), amount, abs_tol=1e-6)
    ]
    return found if len(found) * 2 >= sum(map(bool, amounts)) else []


def _sum(column: Amounts, indexes: Collection[int]) -> float:
    return sum(column[index] or 0 for index in indexes)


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
