"""Finds where a query mixes types, which SQLite would answer with a wrong number and no error.

To SQLite any text is greater than any number, '00420' is not 420, and one date minus another is a
difference of years. Each such place is mended where its meaning is clear, and refused where not.
Only an operand that is a column, or a call of a known function, has a type here.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from builder.knowledge.datatables import dialect
from builder.knowledge.datatables.functions import date_format_fault
from builder.knowledge.datatables.numbers import NUMBER
from builder.knowledge.datatables.refusals import QueryRefused
from builder.knowledge.datatables.summaries import ColumnSummary
from builder.knowledge.datatables.tokens import SqlToken, SqlTokens, literal
from builder.knowledge.datatables.types import ColumnType

EQUALITIES = ("=", "==", "!=", "<>", "IN")
# Each comparison, and what it is with its sides swapped.
MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "=": "=", "==": "=", "!=": "!=", "<>": "<>"}
ARITHMETIC = ("+", "-", "*", "/", "%")
# These bind more tightly than a comparison.
TIGHT_SIGNS = (*ARITHMETIC, "||")
# A "*" beside one of these stands for all columns, and multiplies nothing.
AROUND_STAR = ("SELECT", "DISTINCT", "ALL", "FROM", ",", ".")
# A sign can follow these, and they are not the column that may have their name.
KEYWORDS = ("SELECT", "WHERE", "WHEN", "THEN", "ELSE", "BY", "AND", "OR", "ON", "LIMIT", "BETWEEN")
FUNCTIONS_BY_TYPE = {
    ColumnType.TEXT: "strftime substr substring left right trim ltrim rtrim replace upper lower",
    ColumnType.NUMBER: "year quarter month day hour minute date_part datepart count sum avg round",
    ColumnType.DATE: "date",
    ColumnType.DATETIME: "datetime now",
}
FUNCTION_TYPES = {name: kind for kind, names in FUNCTIONS_BY_TYPE.items() for name in names.split()}
CLOCKS = {"current_date": ColumnType.DATE, "current_timestamp": ColumnType.DATETIME}
DATED = (ColumnType.DATE, ColumnType.DATETIME)
DATE = re.compile(r"\d{4}-\d\d-\d\d")
DATETIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?")
TIME = re.compile(r"\d\d:\d\d:\d\d(\.\d+)?")
# With ">=" and "<", the start of a date or a time is compared rightly.
DATE_START = re.compile(r"\d{4}(-\d\d(-\d\d( \d\d(:\d\d)?)?)?)?")
TIME_START = re.compile(r"\d\d(:\d\d)?")
# Digits that are an id, and no number.
ID_DIGITS = re.compile(r"0\d+|\d{16,}")


class TypedOperand(NamedTuple):
    """A column or a call, by the positions of its first and last tokens."""

    first: int
    last: int
    type: str


class TextFilter(NamedTuple):
    """A text that a query expects some cell of a column to be."""

    column: str
    text: str


def check(tokens: SqlTokens, columns: Iterable[ColumnSummary]) -> list[TextFilter]:
    """Mends the query's mixed types, or raises QueryRefused. Returns its filters on text."""
    types = _column_types(tokens, columns)
    _check_names_as_values(tokens, types)
    _check_date_formats(tokens)
    filters = []
    for operand in _operands(tokens, types):
        if _is_in_arithmetic(tokens, operand):
            _check_arithmetic(tokens, operand)
            continue
        for sign, value in _compared_values(tokens, operand):
            _check_comparison(tokens, operand, sign, value)
            is_text_column = tokens[operand.last].is_name and operand.type == ColumnType.TEXT
            if is_text_column and sign in EQUALITIES and value.kind == "text" and value.value:
                filters.append(TextFilter(tokens[operand.last].value, value.value))
    return filters


def _column_types(tokens: SqlTokens, columns: Iterable[ColumnSummary]) -> dict[str, str]:
    """The type of each name that stands for columns of one type, and for nothing else."""
    types: dict[str, str] = {}
    for column in columns:
        kind = ColumnType.NUMBER if column.type == ColumnType.INTEGER else column.type
        name = column.name.lower()
        types[name] = kind if types.get(name, kind) == kind else ""
    for position, token in enumerate(tokens):
        is_cast = tokens.at(position + 1).keyword == ")"
        if tokens.at(position - 1).keyword == "AS" and not is_cast:
            types.pop(token.value.lower(), None)
    return {name: kind for name, kind in types.items() if kind}


def _check_names_as_values(tokens: SqlTokens, types: dict[str, str]) -> None:
    """Refuses SUM(2024) and GROUP BY 'Region', where a column has that name."""
    for position, token in enumerate(tokens):
        if token.kind not in ("text", "number") or token.value.lower() not in types:
            continue
        before = tokens.at(position - 1).keyword
        after = tokens.at(position + 1).keyword
        function = tokens.at(position - 2).keyword
        is_argument = (before, after) == ("(", ")") and function in ("SUM", "AVG", "MIN", "MAX")
        is_misquoted = token.kind == "text" and (
            before in ("BY", "DISTINCT")
            or (before == "(" and function == "COUNT")
            or (after in MIRRORED and tokens.at(position + 2).kind in ("text", "number"))
        )
        if is_argument or is_misquoted:
            raise QueryRefused(f"{token.text} is a value. Put a column's name in double quotes.")


def _check_date_formats(tokens: SqlTokens) -> None:
    for position, token in enumerate(tokens):
        if token.keyword != "STRFTIME" or tokens.at(position + 1).keyword != "(":
            continue
        first = tokens.at(position + 2)
        last = tokens.at(tokens.partner(position + 1) - 1)
        if first.kind == "text" and (fault := date_format_fault(first.value)):
            raise QueryRefused(fault)
        if first.kind != "text" and last.kind == "text" and "%" in last.value:
            raise QueryRefused(dialect.FORMAT_DATE)


def _operands(tokens: SqlTokens, types: dict[str, str]) -> Iterator[TypedOperand]:
    has_case = any(token.keyword == "CASE" for token in tokens)
    for position, token in enumerate(tokens):
        following = tokens.at(position + 1).keyword
        is_keyword = token.keyword in KEYWORDS or (has_case and token.keyword == "END")
        if not token.is_name or is_keyword or following == ".":
            continue
        name = token.value.lower()
        if following != "(":
            first = position - 2 if tokens.at(position - 1).keyword == "." else position
            kind = types.get(name) or CLOCKS.get(name)
            is_qualified_twice = tokens.at(first - 1).keyword == "."
            if kind and not is_qualified_twice:
                yield TypedOperand(first, position, kind)
            continue
        last = tokens.partner(position + 1)
        kind = FUNCTION_TYPES.get(name)
        if name in ("min", "max") and _is_one_column(tokens, position + 2, last - 1):
            kind = types.get(tokens[last - 1].value.lower())
        if kind and tokens.at(last + 1).keyword not in ("OVER", "FILTER"):
            yield TypedOperand(position, last, kind)


def _is_one_column(tokens: SqlTokens, first: int, last: int) -> bool:
    is_qualified = last == first + 2 and tokens[first + 1].keyword == "."
    return tokens[last].is_name and (first == last or is_qualified)


def _is_in_arithmetic(tokens: SqlTokens, operand: TypedOperand) -> bool:
    before = tokens.at(operand.first - 1).keyword
    after = tokens.at(operand.last + 1).keyword
    if before == "*" and tokens.at(operand.first - 2).keyword in AROUND_STAR:
        before = ""
    return before in ARITHMETIC or after in ARITHMETIC


def _check_arithmetic(tokens: SqlTokens, operand: TypedOperand) -> None:
    if operand.type in (*DATED, ColumnType.TIME):
        message = "Dates and times are text, so arithmetic on them goes wrong."
        raise QueryRefused(f"{message} {dialect.DAYS_BETWEEN} {dialect.SHIFT_DATE}")
    if operand.type == ColumnType.TEXT:
        _wrap(tokens, operand, "to_number")


def _compared_values(tokens: SqlTokens, operand: TypedOperand) -> Iterator[tuple[str, SqlToken]]:
    """Each literal that the operand is compared with, and the sign as if the operand were left."""
    before = tokens.at(operand.first - 1).keyword
    if "||" in (before, tokens.at(operand.last + 1).keyword):
        return
    if before in MIRRORED and tokens.at(operand.first - 3).keyword not in TIGHT_SIGNS:
        yield from _literal_at(tokens, operand.first - 2, MIRRORED[before], operand)
    position = operand.last + 1
    if tokens.at(position).keyword == "NOT":
        position += 1
    sign = tokens.at(position).keyword
    if sign in MIRRORED:
        yield from _literal_at(tokens, position + 1, sign, operand)
    elif sign == "BETWEEN":
        yield from _literal_at(tokens, position + 1, ">=", operand)
        if tokens.at(position + 2).keyword == "AND":
            yield from _literal_at(tokens, position + 3, "<=", operand)
    elif sign == "IN" and tokens.at(position + 1).keyword == "(":
        position += 2
        while tokens.at(position).kind in ("text", "number"):
            yield from _literal_at(tokens, position, sign, operand)
            if tokens.at(position + 1).keyword != ",":
                break
            position += 2


def _literal_at(
    tokens: SqlTokens, position: int, sign: str, operand: TypedOperand
) -> Iterator[tuple[str, SqlToken]]:
    if tokens.at(position).keyword == "-":
        position += 1
    token = tokens.at(position)
    is_whole = tokens.at(position + 1).keyword not in TIGHT_SIGNS
    # A date without quotes is a subtraction.
    is_bare_date = token.kind == "number" and operand.type in DATED
    if token.kind in ("text", "number") and (is_whole or is_bare_date):
        yield sign, token


def _check_comparison(tokens: SqlTokens, operand: TypedOperand, sign: str, value: SqlToken) -> None:
    if value.text == "''":
        if sign in EQUALITIES and tokens[operand.last].is_name:
            # An empty cell is NULL, which equals nothing.
            _wrap(tokens, operand, "ifnull", ", ''")
    elif operand.type == ColumnType.TEXT:
        if value.kind == "number":
            _compare_text_with_number(tokens, operand, sign, value)
    elif operand.type == ColumnType.NUMBER:
        if value.kind == "text":
            _compare_number_with_text(value)
    else:
        _check_date(operand.type, sign, value)


def _compare_text_with_number(
    tokens: SqlTokens, operand: TypedOperand, sign: str, value: SqlToken
) -> None:
    if sign == "IN" or (sign in EQUALITIES and ID_DIGITS.fullmatch(value.text)):
        _compare_as_ids(tokens, operand, sign, value)
    elif sign in EQUALITIES:
        _wrap(tokens, operand, "number_or_text")
    else:
        _wrap(tokens, operand, "number_or_null")


def _compare_as_ids(tokens: SqlTokens, operand: TypedOperand, sign: str, value: SqlToken) -> None:
    """Quotes the digits. In a list, a plain number matches with or without leading zeros."""
    if sign == "IN" and not ID_DIGITS.fullmatch(value.text):
        start = operand.last + 1
        while tokens[start].keyword != "(":
            start += 1
        listed = tokens[start + 1 : tokens.partner(start)]
        if any(token.kind == "text" or ID_DIGITS.fullmatch(token.text) for token in listed):
            raise QueryRefused("That is text. Put each value of the list in single quotes.")
        _wrap(tokens, operand, "number_or_text")
    else:
        value.before = value.after = "'"


def _compare_number_with_text(value: SqlToken) -> None:
    if not NUMBER.fullmatch(value.value):
        raise QueryRefused(
            f"{value.text} is compared with a number. Write a plain number such as 1200.5, with "
            "no quotes, unit or separator."
        )
    value.text = value.value
    value.kind = "number"
    value.is_spaced = True


def _check_date(kind: str, sign: str, value: SqlToken) -> None:
    text = value.value if value.kind == "text" else ""
    is_open_ended = sign in (">=", "<")
    if kind == ColumnType.TIME:
        if not (TIME.fullmatch(text) or (is_open_ended and TIME_START.fullmatch(text))):
            raise QueryRefused(f"{value.text} is compared with a time. Write it as '09:30:00'.")
    elif kind == ColumnType.DATE and text.endswith(" 00:00:00") and DATETIME.fullmatch(text):
        value.text = literal(text[:10])
    elif kind == ColumnType.DATE and DATETIME.fullmatch(text) and sign not in EQUALITIES:
        return
    elif kind == ColumnType.DATETIME and DATE.fullmatch(text) and not is_open_ended:
        raise QueryRefused(
            f"{value.text} is compared with a date and a time, which would cut that day in two. "
            "Put date() around the column, or give the time too."
        )
    elif is_open_ended and DATE_START.fullmatch(text):
        return
    elif not (DATE if kind == ColumnType.DATE else DATETIME).fullmatch(text):
        raise QueryRefused(
            f"{value.text} is compared with a date. Write it as '2025-03-01' or "
            "'2025-03-01 14:30:00', or use year(a) = 2025 or strftime('%Y-%m', a) = '2025-03'."
        )


def _wrap(tokens: SqlTokens, operand: TypedOperand, function: str, arguments: str = "") -> None:
    """Puts a call around the operand, unless another of its comparisons has done so."""
    if not tokens[operand.first].before:
        tokens[operand.first].before = f" {function}("
        tokens[operand.last].after = f"{arguments})"
