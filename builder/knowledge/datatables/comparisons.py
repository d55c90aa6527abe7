"""Finds where a query compares two types, which SQLite would answer wrongly and with no error.

To SQLite any text is greater than any number, and '03' is not 3. Each such place is mended where
its meaning is clear, and refused where not.
"""

import re
from typing import NamedTuple

from builder.knowledge.datatables.numbers import NUMBER
from builder.knowledge.datatables.operand_types import DATED, DIGITS, OperandTypes, common
from builder.knowledge.datatables.operands import EQUALITIES, Operand, ParsedQuery
from builder.knowledge.datatables.ordering import CellCounter
from builder.knowledge.datatables.refusals import QueryRefused
from builder.knowledge.datatables.tokens import SqlToken, literal, quoted_name
from builder.knowledge.datatables.types import ColumnType

DATE = re.compile(r"\d{4}-\d\d-\d\d")
DATETIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?")
TIME = re.compile(r"\d\d:\d\d:\d\d(\.\d+)?")
# With ">=" and "<", the start of a date or a time is compared rightly.
DATE_START = re.compile(r"\d{4}(-\d\d(-\d\d( \d\d(:\d\d)?)?)?)?")
TIME_START = re.compile(r"\d\d(:\d\d)?")
# Digits that are an id, and no number.
ID_DIGITS = re.compile(r"0\d+|\d{16,}")
LONG_ID = re.compile(r"\d{16,}")
NUMERIC = (ColumnType.NUMBER, DIGITS)


class TextFilter(NamedTuple):
    """A text that a query expects some cell of a column to be."""

    column: str
    text: str


class ComparisonCheck:
    def __init__(self, query: ParsedQuery, types: OperandTypes, cells_of: CellCounter) -> None:
        self._query = query
        self._types = types
        self._cells_of = cells_of
        self._wrapped: set[Operand] = set()
        self.filters: list[TextFilter] = []
        self.hints: list[str] = []

    def run(self) -> None:
        """Mends the comparisons, or raises QueryRefused."""
        for operand, sign, others in self._query.comparisons:
            values = [token for token in map(self._query.literal, others) if token]
            if values:
                self._with_literals(operand, sign, values)
            else:
                self._with_operands(operand, sign, others)

    def _with_literals(self, operand: Operand, sign: str, values: list[SqlToken]) -> None:
        kind = self._types.of(operand).type
        has_empty = any(value.text == "''" for value in values)
        values = [value for value in values if value.text != "''"]
        if kind == ColumnType.TEXT:
            self._text_with_literals(operand, sign, values)
        elif kind in NUMERIC:
            self._as_numbers(operand, sign, values)
        elif kind:
            for value in values:
                _check_date(kind, sign, value)
        elif not any(LONG_ID.fullmatch(value.value) for value in values):
            self._as_numbers(operand, sign, list(filter(_is_number, values)))
        if has_empty and sign in EQUALITIES and self._query.name(operand):
            # An empty cell is NULL, which equals nothing.
            self._query.wrap(operand.first, operand.last, "ifnull(", ", '')")

    def _text_with_literals(self, operand: Operand, sign: str, values: list[SqlToken]) -> None:
        column = self._types.of(operand).column
        numbers = [value for value in values if value.kind == "number"]
        if sign not in EQUALITIES:
            is_quoted_number = any(
                _is_number(value) and not LONG_ID.fullmatch(value.value) for value in values
            )
            if numbers or (is_quoted_number and column and self._cells_of(column).holds_numbers):
                self._as_numbers(operand, sign, values)
            return
        if column and self._query.name(operand):
            self.filters += [TextFilter(column, v.value) for v in values if v.kind == "text"]
        if all(ID_DIGITS.fullmatch(value.text) for value in numbers):
            for value in numbers:
                value.before = value.after = "'"
        elif any(value.kind == "text" or ID_DIGITS.fullmatch(value.text) for value in values):
            raise QueryRefused("That is text. Put each value of the list in single quotes.")
        else:
            # A plain number matches with or without leading zeros.
            self._make_number(operand, sign)

    def _with_operands(self, operand: Operand, sign: str, others: list[Operand]) -> None:
        own = self._types.of(operand).type
        theirs = common(map(self._types.of, others)).type
        if own == theirs:
            return
        sides = [([operand], own, others, theirs), (others, theirs, [operand], own)]
        for side, kind, opposite, opposite_kind in sides:
            if kind in DATED and opposite_kind in NUMERIC:
                _check_date(kind, sign, SqlToken("number", "A number"))
            # SQLite converts for a column of numbers, and can then join by an index.
            is_converted = sign in ("=", "==") and self._types.is_column(opposite[0])
            if kind == DIGITS or (opposite_kind in NUMERIC and not is_converted):
                for each in side:
                    self._make_number(each, sign)

    def _as_numbers(self, operand: Operand, sign: str, values: list[SqlToken]) -> None:
        for value in values:
            if value.kind == "text":
                _compare_number_with_text(value)
        if values:
            self._make_number(operand, sign)

    def _make_number(self, operand: Operand, sign: str) -> None:
        """Has an operand converted, unless it is a number or another comparison has done so."""
        kind = self._types.of(operand)
        if kind.type == ColumnType.NUMBER or operand in self._wrapped:
            return
        self._wrapped.add(operand)
        first, last = operand.first, operand.last
        if kind.type == DIGITS:
            self._query.wrap(first, last, "CAST(", " AS NUMERIC)")
        elif sign in EQUALITIES:
            self._query.wrap(first, last, "number_or_text(")
        elif kind.type != ColumnType.TEXT:
            self._query.wrap(first, last, "to_number(")
        else:
            self._query.wrap(first, last, "number_or_null(")
            if kind.column and (count := self._cells_of(kind.column).other_count):
                name = quoted_name(kind.column)
                self.hints.append(f"Cells of {name} that are no numbers were skipped: {count}.")


def _is_number(value: SqlToken) -> bool:
    return value.kind == "number" or bool(NUMBER.fullmatch(value.value))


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
