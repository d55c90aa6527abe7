"""Asks SQLite whether it knows a date, a modifier or a format."""

import sqlite3
from functools import cache, lru_cache
from typing import Any

from builder.knowledge.datatables.refusals import QueryRefused

# The Julian day of the year 1. To SQLite, 2025 is a day of 4708 BC.
FIRST_DAY = 1721425
UNKNOWN_FORMAT = (
    "strftime knows %Y %m %d %H %M %S %j %w and %W. There are also quarter(a), monthname(a) and "
    "dayname(a)."
)
UNKNOWN_MODIFIER = (
    "A date's modifiers are '-7 days', '+3 months', '-1 year', '+2 hours', 'start of month', "
    "'start of year' and 'weekday 1'. A week is '7 days', and a quarter '3 months'. For the start "
    "of one, write date_trunc('quarter', a) or date_trunc('week', a). A month ends on "
    "date(a, 'start of month', '+1 month', '-1 day')."
)
NOT_A_DATE = (
    "A date function was given something that is no date. A date is written '2025-03-01', so add "
    "|| '-01' to a month. To leave other cells out, add WHERE date(a) IS NOT NULL."
)


def check_format(pattern: str) -> None:
    if "%" not in pattern or _value_of("strftime(?, '2000-01-01')", pattern) is None:
        raise QueryRefused(UNKNOWN_FORMAT)


def checked_modifier(modifier: Any) -> Any:
    if _value_of("date(2451545, ?)", modifier) is None:
        raise QueryRefused(UNKNOWN_MODIFIER)
    return modifier


def checked_date(value: Any) -> Any:
    if (_value_of("julianday(?)", value) or 0) < FIRST_DAY:
        raise QueryRefused(NOT_A_DATE)
    return value


@lru_cache(4096)
def _value_of(expression: str, argument: Any) -> Any:
    return _connection().execute(f"VALUES ({expression})", [argument]).fetchone()[0]


@cache
def _connection() -> sqlite3.Connection:
    return sqlite3.connect(":memory:")
