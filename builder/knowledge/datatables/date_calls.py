"""Checks the calls of SQLite's date functions, which answer NULL to what they do not know."""

from builder.knowledge.datatables import dates, dialect
from builder.knowledge.datatables.operand_types import DATED, OperandTypes
from builder.knowledge.datatables.operands import Operand, ParsedQuery, Term
from builder.knowledge.datatables.refusals import QueryRefused
from builder.knowledge.datatables.types import ColumnType

FUNCTIONS = ("date", "time", "datetime", "julianday", "unixepoch", "strftime")
# After one of these, the first argument is a number.
OF_NUMBERS = ("unixepoch", "auto", "julianday")


def check(query: ParsedQuery, types: OperandTypes) -> None:
    """Raises QueryRefused, or has what is not written out checked as the query runs."""
    for term in query.terms:
        if term.function not in FUNCTIONS:
            continue
        arguments = term.inner
        if term.function == "strftime" and arguments:
            _check_format(query, arguments)
            arguments = arguments[1:]
        # A condition among the arguments is several operands.
        if arguments and all(query.after(each) in (",", ")") for each in arguments):
            _check_arguments(query, types, term, arguments)


def _check_format(query: ParsedQuery, arguments: list[Operand]) -> None:
    first, last = query.literal(arguments[0]), query.literal(arguments[-1])
    if first:
        dates.check_format(first.value)
    elif last and "%" in last.value:
        raise QueryRefused(dialect.FORMAT_DATE)


def _check_arguments(
    query: ParsedQuery, types: OperandTypes, call: Term, arguments: list[Operand]
) -> None:
    moment, *modifiers = arguments
    takes_number = False
    for modifier in modifiers:
        if written := query.literal(modifier):
            dates.checked_modifier(written.value)
            takes_number |= written.value.lower() in OF_NUMBERS
        else:
            query.wrap(modifier.first, modifier.last, "checked_modifier(")
    # date(a) IS NULL asks which cells are no dates.
    is_test = query.after(call) in ("IS", "ISNULL", "NOTNULL")
    if takes_number or is_test or types.of(moment).type in (*DATED, ColumnType.TIME):
        return
    if written := query.literal(moment):
        dates.checked_date(written.value)
    else:
        query.wrap(moment.first, moment.last, "checked_date(")
