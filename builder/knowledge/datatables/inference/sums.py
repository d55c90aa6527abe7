"""Whether a row adds up the rows beside it, by its values or by its formulas."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from builder.knowledge.spreadsheets import addresses
from builder.knowledge.spreadsheets.layout import CellFormula, CellPosition

Amounts = Sequence[float | None]

AGGREGATE = re.compile(r"(?i)\b(?:SUM|SUBTOTAL|AGGREGATE|AVERAGE|MEDIAN|MIN|MAX|COUNTA?)\(")
REFERENCE = re.compile(r"\$?([A-Z]{1,3})\$?(\d+)(?![\w(])")
ADDITION = re.compile(r"[-+=]*\$?[A-Z]+\$?\d+(?: ?[-+] ?\$?[A-Z]+\$?\d+)+")
# The totals row of a table that has a name.
TABLE_TOTAL = re.compile(r"(?i)=?SUBTOTAL\(\d+, ?[\w.]*\[[^@#\[\]]+\]\)")
# How far a total may be from the sum, as a share of it, if the rows were rounded.
ROUNDING = 0.002


class RunningSums:
    """The sums of any run of a table's rows, of which some are not counted."""

    def __init__(self, columns: Sequence[Amounts], skipped: set[int], height: int) -> None:
        self.skipped = skipped
        self.columns = columns
        self.counts = _running([1] * height, skipped)
        self.sums = [_running(column, skipped) for column in columns]

    def length(self, run: range) -> int:
        return int(self.counts[run.stop] - self.counts[run.start])

    def matches(self, index: int, run: range, is_exact: bool, divisor: int = 1) -> list[float]:
        """Those of a row's amounts that are the sum of their column over a run of rows."""
        found = []
        for column, sums in zip(self.columns, self.sums, strict=True):
            if amount := column[index]:
                difference = abs((sums[run.stop] - sums[run.start]) / divisor - amount)
                allowed = abs(amount) * (1e-9 if is_exact else ROUNDING)
                if divisor > 1:
                    allowed = max(allowed, _half_of_last_digit(amount))
                if difference <= allowed:
                    found.append(amount)
        return found


def summing_cells(formulas: dict[CellPosition, CellFormula]) -> dict[int, set[int]]:
    """By a row's number, the columns whose formula adds up other rows of its own column."""
    cells: dict[int, set[int]] = defaultdict(set)
    for position, formula in formulas.items():
        if _sums_its_column(formula.text, formula.origin or position):
            row, column = position
            cells[row + 1].add(column)
    return cells


def _digits(amount: float) -> str:
    return f"{abs(amount):.10g}".replace(".", "").lstrip("0")


def significant_digits(amounts: list[float]) -> int:
    return sum(len(_digits(amount).rstrip("0")) for amount in amounts)


def is_beyond_chance(amounts: list[float], chances: int) -> bool:
    """Whether enough digits add up. The more rows are tried, the more of them do so by chance."""
    return sum(len(_digits(amount)) for amount in amounts) >= 1 + 1.5 * math.log10(chances)


def _sums_its_column(text: str, position: CellPosition) -> bool:
    if TABLE_TOTAL.fullmatch(text):
        return True
    if "!" in text or not (ADDITION.fullmatch(text) or AGGREGATE.search(text)):
        return False
    row, column = position
    references = REFERENCE.findall(text)
    if {addresses.column_index(letters) for letters, _ in references} != {column}:
        return False
    rows = [int(digits) - 1 for _, digits in references]
    return len(rows) > 1 and (max(rows) < row or min(rows) > row)


def _running(amounts: Amounts, skipped: set[int]) -> list[float]:
    counted = [amount or 0 for amount in amounts]
    for index in skipped:
        counted[index] = 0
    return list(accumulate(counted, initial=0))


def _half_of_last_digit(amount: float) -> float:
    decimals = f"{amount:.10g}".partition(".")[2]
    return 0.5001 / 10.0 ** len(decimals)
