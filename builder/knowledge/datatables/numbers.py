"""The values of a query as numbers, and as exact decimals."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import Any

from builder.knowledge.datatables import refusals
from builder.knowledge.datatables.refusals import QueryRefused

NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
MAX_INTEGER = 2**63 - 1
# Enough for any sum of 64-bit integers or of money.
EXACT = Context(prec=60, rounding=ROUND_HALF_UP)
# The name of the collation that `compare_by_number` makes.
BY_NUMBER = "by_number"
NOT_A_NUMBER = (
    "A text that is no number was used as one. To leave such cells out, write number_or_null(a). "
    "To count them, add WHERE number_or_null(a) IS NULL."
)


def number_or_null(value: Any) -> int | float | None:
    if isinstance(value, int | float):
        return value
    if not (isinstance(value, str) and NUMBER.fullmatch(value.strip())):
        return None
    return as_sql_number(Decimal(value))


def number_or_text(value: Any) -> Any:
    number = number_or_null(value)
    return value if number is None else number


def to_number(value: Any) -> int | float:
    number = number_or_null(value)
    if number is None:
        refusals.of_functions.append(NOT_A_NUMBER)
        raise QueryRefused(NOT_A_NUMBER)
    return number


def exact(value: Any) -> int | Decimal:
    """A number as its cell showed it: 0.1, and not the nearest binary fraction."""
    if type(value) is not float:
        value = to_number(value)
        if type(value) is int:
            return value
    return Decimal(f"{value:.15g}")


def as_sql_number(number: int | Decimal) -> int | float:
    if -MAX_INTEGER <= number <= MAX_INTEGER and number == int(number):
        return int(number)
    return float(number)


def compare_by_number(left: str, right: str) -> int:
    """Orders texts with the numbers first, by size. Only the same texts are equal."""
    if left == right:
        return 0
    return -1 if _sort_key(left) < _sort_key(right) else 1


@lru_cache(2**17)
def _sort_key(text: str) -> tuple[bool, int | float, str]:
    number = number_or_null(text)
    return number is None, number or 0, text
