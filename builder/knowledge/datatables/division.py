"""Finds where a query counts on SQLite's rounding down of 7 / 2, which is 3.5 here.

A quarter, a decade, a band and an OFFSET are rounded down. What may be meant either way is refused.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from builder.knowledge.datatables.operand_types import OperandTypes
from builder.knowledge.datatables.operands import EQUALITIES, Operand, ParsedQuery, Term
from builder.knowledge.datatables.refusals import QueryRefused

ROUNDINGS = ("floor", "ceil", "ceiling", "trunc", "round")
FRACTION_TYPES = ("REAL", "FLOAT", "DOUBLE", "DECIMAL")
MONTH_SPANS = (2, 3, 4, 6)
YEAR_SPANS = (5, 10, 20, 25, 50, 100)
KEEPS_FRACTIONS = "Division keeps fractions here: 7/2 is 3.5. floor(7/2) is 3."
ROUNDED_DOWN = "The division by {0} was rounded down. To keep its fraction, write {0}.0."
MIDDLE_ROW = "One row is the median only of an odd number of values. median(a) is always right."


@dataclass(frozen=True)
class Division:
    """A division by a whole number that is written out."""

    operand: Operand
    dividend: list[Term]
    # The position of the divisor among the operand's terms, and its value.
    index: int
    divisor: int

    @property
    def last(self) -> int:
        return self.operand.terms[self.index].last


class DivisionCheck:
    def __init__(self, query: ParsedQuery, types: OperandTypes) -> None:
        self._query = query
        self._types = types

    def run(self) -> list[str]:
        """Mends the divisions, or raises QueryRefused. Returns hints on them."""
        hints = []
        for division in list(self._divisions()):
            is_offset = self._is_in_limit(division.operand)
            if is_offset or self._is_meant_whole(division):
                self._query.wrap(division.dividend[0].first, division.last, "floor(")
                if not is_offset:
                    hints.append(ROUNDED_DOWN.format(division.divisor))
                elif division.divisor == 2:
                    hints.append(MIDDLE_ROW)
            elif self._is_doubtful(division):
                raise QueryRefused(
                    f"Division keeps fractions here, so say which you mean: floor(a / "
                    f"{division.divisor}) for a whole number, or a / {division.divisor}.0. "
                    "There are also quarter(a) and median(a)."
                )
            elif not self._is_rounded(division.operand):
                hints.append(KEEPS_FRACTIONS)
        return hints

    def _divisions(self) -> Iterator[Division]:
        for operand in self._query.operands:
            start = 0
            for index, sign in enumerate(operand.signs, 1):
                if sign not in ("*", "/", "%"):
                    start = index
                divisor = self._whole(operand.terms[index])
                dividend = operand.terms[start:index]
                if sign == "/" and divisor and not self._asks_for_fraction(dividend):
                    yield Division(operand, dividend, index, divisor)

    def _whole(self, term: Term) -> int:
        """The whole number that a term is, or 0."""
        token = self._query.literal(term)
        is_whole = token and token.text.isdigit() and term.first == term.start
        return int(token.text[:18]) if token and is_whole else 0

    def _asks_for_fraction(self, terms: list[Term]) -> bool:
        """Whether these terms have a factor such as 1.0, or a cast to REAL."""
        for term in terms:
            token = self._query.literal(term)
            if token and token.kind == "number" and not token.text.isdigit():
                return True
            if term.function == "cast" and self._query.cast_type(term) in FRACTION_TYPES:
                return True
            if term.content and self._asks_for_fraction(term.content.terms):
                return True
        return False

    def _outwards(self, operand: Operand) -> list[Operand]:
        """An operand, and those that it gives a value to through brackets or a cast to text."""
        chain = [operand]
        while outer := chain[-1].outer:
            is_cast = outer.function == "cast" and "INT" not in self._query.cast_type(outer)
            if not (is_cast or outer.content is chain[-1]):
                break
            chain.append(outer.operand)
        return chain

    def _is_in_limit(self, operand: Operand) -> bool:
        return any(each.clause == "LIMIT" for each in self._outwards(operand))

    def _is_rounded(self, operand: Operand) -> bool:
        outer = self._outwards(operand)[-1].outer
        return outer is not None and outer.function in (*ROUNDINGS, "cast")

    def _is_meant_whole(self, division: Division) -> bool:
        """Whether it is a quarter, a decade or a band, as in (m + 2) / 3 and age / 10 * 10."""
        part, shift = self._shifted_part(division)
        if part == "month" and division.divisor in MONTH_SPANS:
            return shift in (-1, division.divisor - 1)
        is_decade = part == "year" and division.divisor in YEAR_SPANS
        # score / 100 * 100 may be a percentage.
        if self._is_multiplied_back(division) and (is_decade or division.divisor != 100):
            return True
        return is_decade and not self._is_rounded(division.operand)

    def _is_doubtful(self, division: Division) -> bool:
        if self._is_multiplied_back(division):
            return True
        if self._is_rounded(division.operand):
            return False
        _part, shift = self._shifted_part(division)
        is_band = division.divisor > 1 and shift == division.divisor - 1
        is_band |= shift == -1 and division.operand.signs[division.index :][:1] == ["+"]
        has_remainder = any(
            self._query.before(term) == "%" and self._whole(term) == division.divisor
            for term in self._query.terms
        )
        chain = self._outwards(division.operand)
        is_key = any(map(self._is_key, chain))
        return is_band or has_remainder or is_key or self._has_date_part(division.dividend)

    def _shifted_part(self, division: Division) -> tuple[str, int]:
        """Of a dividend such as (m + 2), the part of a date that m is, and what is added to it."""
        if len(division.dividend) > 1:
            return "", 0
        [term] = division.dividend
        content = term.content
        if not (content and content.signs in (["+"], ["-"])):
            return self._types.of_term(term).part, 0
        value, added = content.terms
        if content.signs == ["+"] and self._whole(value):
            value, added = added, value
        if not (shift := self._whole(added)):
            return "", 0
        return self._types.of_term(value).part, shift if content.signs == ["+"] else -shift

    def _has_date_part(self, terms: list[Term]) -> bool:
        return any(
            self._types.of_term(term).part
            or (term.content and self._has_date_part(term.content.terms))
            for term in terms
        )

    def _is_multiplied_back(self, division: Division) -> bool:
        """Whether the quotient is multiplied by its divisor, as in a / 10 * 10 or 10 * (a / 10)."""
        operand = division.operand
        factors = []
        if operand.signs[division.index :][:1] == ["*"]:
            factors.append(operand.terms[division.index + 1])
        elif operand.outer and operand.outer.content is operand:
            around = operand.outer.operand
            index = around.terms.index(operand.outer)
            if self._query.after(operand.outer) == "*":
                factors.append(around.terms[index + 1])
            if index and around.signs[index - 1] == "*":
                factors.append(around.terms[index - 1])
        return division.divisor in map(self._whole, factors)

    def _is_key(self, operand: Operand) -> bool:
        """Whether rows are grouped or matched by this operand, as it stands or by its alias."""
        query = self._query
        uses = [operand]
        if operand.alias:
            uses += [each for each in query.operands if query.name(each) == operand.alias]
        uses += [
            key
            for key in operand.siblings
            if key.clause == "GROUP" and query.numbered_column(key) is operand
        ]
        if any(use.clause in ("GROUP", "PARTITION") for use in uses):
            return True
        return any(
            use in (compared, *others)
            for compared, sign, others in query.comparisons
            if sign in EQUALITIES or self._is_range_of_rows(compared)
            for use in uses
        )

    def _is_range_of_rows(self, compared: Operand) -> bool:
        """Whether it may be the rn of a median's "rn BETWEEN (n + 1) / 2 AND (n + 2) / 2"."""
        is_numbered = any(term.function == "row_number" for term in self._query.terms)
        return is_numbered and self._query.after(compared) == "BETWEEN"
