"""The type of each operand of a query, followed through aliases, subqueries and CASE."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from builder.knowledge.datatables.operands import COMPOUNDS, Operand, ParsedQuery, Term
from builder.knowledge.datatables.summaries import ColumnSummary
from builder.knowledge.datatables.types import ColumnType

# The type of what strftime('%m', a) gives: a text, which stands for a number.
DIGITS = "digits"
DATED = (ColumnType.DATE, ColumnType.DATETIME)
FUNCTIONS_BY_TYPE = {
    ColumnType.TEXT: """strftime substr substring left right trim ltrim rtrim replace upper lower
        split_part concat printf format group_concat string_agg monthname dayname""",
    ColumnType.NUMBER: """year quarter month day hour minute date_part datepart count sum total avg
        round floor ceil ceiling trunc abs mod length len instr julianday unixepoch median stddev
        row_number rank dense_rank ntile percent_rank cume_dist number_or_null to_number""",
    ColumnType.DATE: "date",
    ColumnType.DATETIME: "datetime now",
}
FUNCTION_TYPES = {name: kind for kind, names in FUNCTIONS_BY_TYPE.items() for name in names.split()}
CLOCKS = {"current_date": ColumnType.DATE, "current_timestamp": ColumnType.DATETIME}
# These give one of their arguments, and these a value of their first.
OF_ANY_ARGUMENT = ("min", "max", "coalesce", "ifnull", "greatest", "least")
OF_FIRST_ARGUMENT = ("nullif", "lag", "lead", "first_value", "last_value", "nth_value", "mode")
DIGITS_FORMAT = re.compile(r"(%[YmdHMSjwWsJuIUVGg])+")
FORMAT_PARTS = {"%Y": "year", "%m": "month", "%d": "day", "%j": "day", "%H": "hour", "%W": "week"}
# By where substr() starts in a date, and how much it takes.
SUBSTRING_PARTS = {("1", "4"): "year", ("6", "2"): "month", ("9", "2"): "day"}
# The name and the values of a column that is a part of a date. "Cost per year" is none.
PART_COLUMNS = {
    "year": (re.compile(r"(.*(?<!per)[_ ])?(year|yr)|年[份度]?"), range(1500, 2200)),
    "month": (re.compile(r"(.*(?<!per)[_ ])?month([_ ]?(no|num|number))?|月份?"), range(1, 13)),
}


class OperandType(NamedTuple):
    # A ColumnType or DIGITS, and NUMBER for an integer too. It is empty where it is not known.
    type: str = ""
    # The column whose cells it gives unchanged.
    column: str = ""
    # The part of a date that it is, such as "month".
    part: str = ""


def common(types: Iterable[OperandType]) -> OperandType:
    """What all of these types agree on."""
    agreed = [values[0] if len(set(values)) == 1 else "" for values in zip(*types, strict=True)]
    return OperandType(*agreed)


class OperandTypes:
    """The types in one query. A name that stands for things of several types has none."""

    def __init__(self, query: ParsedQuery, columns: Iterable[ColumnSummary]) -> None:
        self._query = query
        self.columns: dict[str, OperandType] = {}
        for column in columns:
            name = column.name.lower()
            own = _of_column(column)
            self.columns[name] = common([own, self.columns.get(name, own)])
        # What each alias stands for. None is something whose type cannot be told.
        self._aliased: dict[str, list[Operand | None]] = {}
        self._by_name: dict[str, OperandType] = {}
        self._find_aliases()

    def of(self, operand: Operand) -> OperandType:
        if not operand.signs:
            return self.of_term(operand.terms[0])
        if "->" in operand.signs or "->>" in operand.signs:
            return OperandType()
        return OperandType(ColumnType.TEXT if "||" in operand.signs else ColumnType.NUMBER)

    def is_column(self, operand: Operand) -> bool:
        """Whether an operand is the name of a table's column, and of no alias."""
        name = self._query.name(operand)
        return name in self.columns and name not in self._aliased

    def of_term(self, term: Term) -> OperandType:
        if term.first < term.start:
            return OperandType(ColumnType.NUMBER)
        return self.unsigned(term)

    def unsigned(self, term: Term) -> OperandType:
        """The type of a term without any sign before it."""
        tokens = self._query.tokens
        if term.function:
            return self._of_call(term)
        if tokens.at(term.start).kind == "number":
            return OperandType(ColumnType.NUMBER)
        if self._query.literal(term):
            return OperandType(ColumnType.TEXT)
        is_collated = tokens.at(term.last - 1).keyword == "COLLATE"
        return self._of_name(tokens.at(term.last - (2 if is_collated else 0)).value.lower())

    def _find_aliases(self) -> None:
        query = self._query
        for operand in query.operands:
            if operand.alias:
                is_known = query.starts_column(operand) and not self._is_in_compound(operand)
                self._aliased.setdefault(operand.alias, []).append(operand if is_known else None)
            # The names in WITH t(a, b) AS (…).
            elif query.after(operand) == "AS" and query.tokens.at(operand.last + 2).keyword == "(":
                for name in map(query.name, operand.terms[0].inner):
                    self._aliased.setdefault(name, []).append(None)

    def _is_in_compound(self, operand: Operand) -> bool:
        """Whether another SELECT adds rows to this one's, as a row of totals is added."""
        last = operand.siblings[-1].last
        # AS and an alias may stand between.
        return any(token.keyword in COMPOUNDS for token in self._query.tokens[last + 1 : last + 4])

    def _of_name(self, name: str) -> OperandType:
        if name not in self._by_name:
            # This is what the name means inside its own alias, as in sum(a) AS a.
            self._by_name[name] = self.columns.get(name, OperandType(CLOCKS.get(name, "")))
            meanings = [self.columns[name]] if name in self.columns else []
            for operand in self._aliased.get(name, []):
                if not operand:
                    meanings.append(OperandType())
                elif self._query.name(operand) != name:
                    meanings.append(self.of(operand))
            if meanings:
                self._by_name[name] = common(meanings)
        return self._by_name[name]

    def _of_call(self, term: Term) -> OperandType:
        name, inner = term.function, term.inner
        if name == "(":
            return self.of(term.content) if term.content else OperandType()
        if name == "case":
            results = [each for each in inner if self._query.before(each) in ("THEN", "ELSE")]
            return self._of_any(results)
        if name in ("iif", "if"):
            return self._of_any(inner[-2:])
        if name in OF_ANY_ARGUMENT:
            return self._of_any(inner)
        if name in OF_FIRST_ARGUMENT:
            return self._of_any([*inner[:1], *inner[2:]])
        if name == "cast" and inner:
            return self._of_cast(term)
        if name in ("year", "month", "day", "hour"):
            return OperandType(ColumnType.NUMBER, part=name)
        literals = [token.value for token in map(self._query.literal, inner) if token]
        if name in ("date_part", "datepart") and literals:
            part = literals[0].lower()
            return OperandType(
                ColumnType.NUMBER, part=part if part in FORMAT_PARTS.values() else ""
            )
        if name == "strftime" and literals and DIGITS_FORMAT.fullmatch(literals[0]):
            return OperandType(DIGITS, part=FORMAT_PARTS.get(literals[0], ""))
        if name in ("substr", "substring") and len(inner) == 3 and len(literals) == 2:
            part = SUBSTRING_PARTS.get((literals[0], literals[1]), "")
            if part and self.of(inner[0]).type in DATED:
                return OperandType(DIGITS, part=part)
        return OperandType(FUNCTION_TYPES.get(name, ""))

    def _of_cast(self, term: Term) -> OperandType:
        target = self._query.cast_type(term)
        if re.search("INT|REAL|NUM|DEC|FLOA|DOUB", target):
            return OperandType(ColumnType.NUMBER, part=self.of(term.inner[0]).part)
        return OperandType(ColumnType.TEXT if re.search("TEXT|CHAR", target) else "")

    def _of_any(self, operands: list[Operand]) -> OperandType:
        return common(self.of(each) for each in operands if self._query.name(each) != "null")


def _of_column(column: ColumnSummary) -> OperandType:
    if column.type != ColumnType.INTEGER:
        return OperandType(column.type, column.name)
    for part, (pattern, span) in PART_COLUMNS.items():
        if pattern.fullmatch(column.name.lower()) and all(value in span for value in column.values):
            return OperandType(ColumnType.NUMBER, column.name, part)
    return OperandType(ColumnType.NUMBER, column.name)
