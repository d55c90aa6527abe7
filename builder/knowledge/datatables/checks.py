"""Runs every check of a query that needs to know its tables."""

from collections.abc import Iterable

from builder.knowledge.datatables import date_calls, ordering
from builder.knowledge.datatables.comparisons import ComparisonCheck, TextFilter
from builder.knowledge.datatables.dialect import DAYS_BETWEEN, SHIFT_DATE
from builder.knowledge.datatables.division import DivisionCheck
from builder.knowledge.datatables.operand_types import DATED, OperandTypes
from builder.knowledge.datatables.operands import ARITHMETIC, MIRRORED, ParsedQuery
from builder.knowledge.datatables.ordering import CellCounter
from builder.knowledge.datatables.refusals import QueryRefused
from builder.knowledge.datatables.summaries import ColumnSummary
from builder.knowledge.datatables.tokens import SqlTokens
from builder.knowledge.datatables.types import ColumnType


def run(
    tokens: SqlTokens, columns: Iterable[ColumnSummary], cells_of: CellCounter
) -> tuple[list[str], list[TextFilter]]:
    """Mends the query, or raises QueryRefused. Returns hints on it, and its filters on text."""
    query = ParsedQuery(tokens)
    types = OperandTypes(query, columns)
    _check_names_as_values(query, types)
    # Each of these writes around what the one before it wrote.
    _check_arithmetic(query, types)
    hints = DivisionCheck(query, types).run()
    date_calls.check(query, types)
    comparisons = ComparisonCheck(query, types, cells_of)
    comparisons.run()
    hints += comparisons.hints
    hints += ordering.check(query, types, cells_of)
    return hints, comparisons.filters


def _check_names_as_values(query: ParsedQuery, types: OperandTypes) -> None:
    """Refuses SUM(2024) and GROUP BY 'Region', where a column has that name."""
    tokens = query.tokens
    names = types.columns.keys() - {operand.alias for operand in query.operands}
    for position, token in enumerate(tokens):
        if token.kind not in ("text", "number") or token.value.lower() not in names:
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


def _check_arithmetic(query: ParsedQuery, types: OperandTypes) -> None:
    for operand in query.operands:
        is_arithmetic = any(sign in ARITHMETIC for sign in operand.signs)
        if is_arithmetic and "||" in operand.signs:
            raise QueryRefused("|| is worked out before + - * and /. Write 'Q' || (a + 1).")
        for term in operand.terms:
            if not (is_arithmetic or query.tokens.at(term.first).keyword == "-"):
                continue
            kind = types.unsigned(term).type
            if kind in (*DATED, ColumnType.TIME):
                message = "Dates and times are text, so arithmetic on them goes wrong."
                raise QueryRefused(f"{message} {DAYS_BETWEEN} {SHIFT_DATE}")
            if kind == ColumnType.TEXT:
                query.wrap(term.start, term.last, "to_number(")
