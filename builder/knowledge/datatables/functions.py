"""The functions that a query may call: SQLite's harmless ones, and ours.

Ours stand in where SQLite's give a surprising answer, differ between its builds, or are missing.
"""

import math
import re
import sqlite3
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

from builder.knowledge.datatables.aggregates import AGGREGATES, OF_PAIRS
from builder.knowledge.datatables.dates import checked_date, checked_modifier
from builder.knowledge.datatables.numbers import (
    BY_NUMBER,
    EXACT,
    MAX_INTEGER,
    as_sql_number,
    compare_by_number,
    exact,
    number_or_null,
    number_or_text,
    to_number,
)
from builder.knowledge.datatables.refusals import QueryRefused, reporting
from builder.knowledge.datatables.tokens import as_text

BUILT_IN = """
-> ->> abs avg char coalesce count cume_dist current_date current_time current_timestamp date
datetime dense_rank first_value format glob group_concat hex ifnull iif instr json_array
json_extract json_group_array json_group_object json_object julianday lag last_value lead length
ltrim max min nth_value ntile nullif percent_rank printf quote random rank replace row_number rtrim
strftime substr sum time timediff total trim typeof unicode unixepoch
"""
FROM_MATH = "sqrt exp log2 log10 sin cos tan asin acos atan atan2 radians degrees"
MONTHS = "January February March April May June July August September October November December"
DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
DATE_PARTS: dict[str, Callable[[datetime], int]] = {
    "year": lambda moment: moment.year,
    "quarter": lambda moment: (moment.month + 2) // 3,
    "month": lambda moment: moment.month,
    "week": lambda moment: moment.isocalendar().week,
    "day": lambda moment: moment.day,
    "hour": lambda moment: moment.hour,
    "minute": lambda moment: moment.minute,
    "second": lambda moment: moment.second,
    "dow": lambda moment: moment.isoweekday() % 7,
    "isodow": lambda moment: moment.isoweekday(),
}


def install(connection: sqlite3.Connection) -> set[str]:
    """Adds our functions, and returns the names of all that a query may call."""
    for name, function in SCALARS.items():
        # These come before SQLite's own of the same name, however many arguments those take.
        connection.create_function(name, -1, reporting(function), deterministic=True)
    for name, make in AGGREGATES.items():
        connection.create_window_function(name, 2 if name in OF_PAIRS else 1, make)
    connection.create_collation(BY_NUMBER, compare_by_number)
    return {*BUILT_IN.split(), *SCALARS, *AGGREGATES}


def _strict(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as one that gives NULL if any argument is NULL."""
    return lambda *arguments: None if None in arguments else function(*arguments)


def _round(value: Any, digits: Any = 0) -> int | float:
    """Rounds halves away from zero, as a spreadsheet does."""
    step = Decimal(1).scaleb(-min(int(to_number(digits)), 20))
    return as_sql_number(Decimal(exact(value)).quantize(step, context=EXACT))


def _of_numbers(function: Callable[..., float]) -> Callable[..., Any]:
    def calculate(*arguments: Any) -> int | float | None:
        try:
            result = function(*map(to_number, arguments))
        except (ValueError, ZeroDivisionError, OverflowError):
            return None
        return result if abs(result) <= MAX_INTEGER else float(result)

    return _strict(calculate)


def _whole(rounding: Callable[[int | Decimal], int]) -> Callable[..., Any]:
    return _of_numbers(lambda number: rounding(exact(number)))


def _log(first: float, second: float | None = None) -> float:
    return math.log10(first) if second is None else math.log(second, first)


@lru_cache(64)
def _like_pattern(pattern: str, escape: str) -> re.Pattern[str]:
    pieces = [""]
    letters = iter(pattern)
    for letter in letters:
        if letter == escape:
            pieces[-1] += re.escape(next(letters, ""))
        elif letter == "%":
            pieces.append("")
        else:
            pieces[-1] += "." if letter == "_" else re.escape(letter)
    first, *rest = pieces
    # Each piece in the middle takes its first match and keeps it, so nothing is tried twice.
    middle = "".join(f"(?>.*?{piece})" for piece in rest[:-1])
    last = f".*{rest[-1]}" if rest else ""
    return re.compile(first + middle + last, re.IGNORECASE | re.DOTALL)


def _like(pattern: Any, value: Any, escape: str = "") -> bool | None:
    if pattern is None or value is None:
        return None
    return bool(_like_pattern(as_text(pattern), escape).fullmatch(as_text(value)))


def _regexp(pattern: str, value: Any) -> bool:
    try:
        return bool(re.search(pattern, as_text(value)))
    except re.error as error:
        raise QueryRefused(f"The regular expression is wrong: {error}.") from None


def _substring(value: Any, start: int, length: int | None = None) -> str:
    text = as_text(value)
    first = start - 1 if start >= 0 else len(text) + start
    end = len(text) if length is None else first + length
    return text[max(first, 0) : max(end, 0)]


def _split_part(value: Any, separator: str, position: int) -> str:
    parts = as_text(value).split(separator)
    if not 0 < abs(position) <= len(parts):
        return ""
    return parts[position - 1 if position > 0 else position]


@lru_cache(4096)
def _moment(value: Any) -> datetime:
    text = as_text(value)
    try:
        return datetime.fromisoformat(f"2000-01-01 {text}" if text[2:3] == ":" else text)
    except ValueError:
        raise QueryRefused("A date function was given something that is no date.") from None


def _date_part(part: str, value: Any) -> int:
    if as_text(part).lower() not in DATE_PARTS:
        raise QueryRefused(f"The parts of a date are: {', '.join(DATE_PARTS)}.")
    return DATE_PARTS[part.lower()](_moment(value))


def _date_trunc(unit: str, value: Any) -> str:
    moment = _moment(value)
    day = moment.date()
    match as_text(unit).lower():
        case "year":
            return str(day.replace(month=1, day=1))
        case "quarter":
            return str(day.replace(month=day.month - (day.month - 1) % 3, day=1))
        case "month":
            return str(day.replace(day=1))
        case "week":
            return str(day - timedelta(day.weekday()))
        case "day":
            return str(day)
        case "hour":
            return f"{day} {moment:%H}:00:00"
    raise QueryRefused("Write date_trunc('month', a), or year, quarter, week, day or hour.")


def _of_present(function: Callable[[list[Any]], Any]) -> Callable[..., Any]:
    """A function of those arguments that are not NULL."""

    def call(*arguments: Any) -> Any:
        present = [argument for argument in arguments if argument is not None]
        return function(present) if present else None

    return call


SCALARS: dict[str, Callable[..., Any]] = {
    "to_number": _strict(to_number),
    "number_or_null": number_or_null,
    "number_or_text": number_or_text,
    "checked_date": _strict(checked_date),
    "checked_modifier": _strict(checked_modifier),
    "round": _strict(_round),
    "floor": _whole(math.floor),
    "trunc": _whole(math.trunc),
    **dict.fromkeys(["ceil", "ceiling"], _whole(math.ceil)),
    **dict.fromkeys(["pow", "power"], _of_numbers(math.pow)),
    **{name: _of_numbers(getattr(math, name)) for name in FROM_MATH.split()},
    "ln": _of_numbers(math.log),
    "log": _of_numbers(_log),
    "mod": _of_numbers(lambda left, right: as_sql_number(Decimal(exact(left)) % exact(right))),
    "sign": _of_numbers(lambda number: (number > 0) - (number < 0)),
    "pi": lambda: math.pi,
    "like": _like,
    "regexp": _strict(_regexp),
    "lower": _strict(lambda value: as_text(value).lower()),
    "upper": _strict(lambda value: as_text(value).upper()),
    **dict.fromkeys(["len", "char_length"], _strict(lambda value: len(as_text(value)))),
    "left": _strict(lambda value, count: as_text(value)[:count]),
    "right": _strict(lambda value, count: as_text(value)[-count:] if count else ""),
    "substring": _strict(_substring),
    "split_part": _strict(_split_part),
    "concat": _of_present(lambda values: "".join(map(as_text, values))),
    "greatest": _of_present(max),
    "least": _of_present(min),
    "if": lambda condition, then, otherwise: then if condition else otherwise,
    **{
        part: _strict(partial(_date_part, part))
        for part in ("year", "quarter", "month", "day", "hour", "minute")
    },
    **dict.fromkeys(["date_part", "datepart"], _strict(_date_part)),
    **dict.fromkeys(["date_trunc", "datetrunc"], _strict(_date_trunc)),
    "monthname": _strict(lambda value: MONTHS.split()[_moment(value).month - 1]),
    "dayname": _strict(lambda value: DAYS.split()[_moment(value).weekday()]),
}
