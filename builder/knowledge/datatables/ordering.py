"""Has texts that hold numbers sorted as numbers. SQLite would put '9' after '10'."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from builder.knowledge.datatables.numbers import BY_NUMBER
from builder.knowledge.datatables.operand_types import OperandTypes
from builder.knowledge.datatables.operands import Operand, ParsedQuery
from builder.knowledge.datatables.refusals import QueryRefused
from builder.knowledge.datatables.tokens import quoted_name
from builder.knowledge.datatables.types import ColumnType

# A column holds numbers if this share of its cells are.
MIN_SHARE = 0.2
# What these take out of a text is often a number.
CUTTERS = (
    "substr",
    "substring",
    "left",
    "right",
    "trim",
    "ltrim",
    "rtrim",
    "replace",
    "split_part",
)


class TextCells(NamedTuple):
    """What the filled cells of a column of text are."""

    number_count: int = 0
    other_count: int = 0
    # Whether all are digits of one length, which sort the same either way.
    is_even: bool = False

    @property
    def holds_numbers(self) -> bool:
        return self.number_count >= max(MIN_SHARE * (self.number_count + self.other_count), 1)


CellCounter = Callable[[str], TextCells]


def check(query: ParsedQuery, types: OperandTypes, cells_of: CellCounter) -> list[str]:
    """Mends ORDER BY, min and max, or raises QueryRefused. Returns hints on them."""
    hints = []
    for key, picks_rows in _keys(query):
        is_collated = query.tokens.at(key.last - 1).keyword == "COLLATE"
        sorted_by = (query.numbered_column(key) if key.clause == "ORDER" else None) or key
        kind = types.of(sorted_by)
        if kind.type != ColumnType.TEXT or key.signs or is_collated:
            continue
        if kind.column:
            cells = cells_of(kind.column)
            if cells.is_even or not cells.holds_numbers:
                continue
            if cells.other_count:
                hints.append(_on_mixed(kind.column, cells, picks_rows))
        elif not _is_cut_from_text(query, sorted_by):
            continue
        query.wrap(key.first, key.last, "", f" COLLATE {BY_NUMBER}")
    return hints


def _keys(query: ParsedQuery) -> Iterator[tuple[Operand, bool]]:
    """What is sorted by, and whether the order decides which values the result has."""
    for operand in query.operands:
        before, outer = query.before(operand), operand.outer
        if operand.clause == "ORDER" and before in ("BY", ","):
            is_in_window = outer is not None and not outer.is_subquery
            is_limited = any(each.clause == "LIMIT" for each in operand.siblings)
            yield operand, before == "BY" and (is_in_window or is_limited)
        elif outer and outer.function in ("min", "max") and outer.inner == [operand]:
            yield operand, True


def _is_cut_from_text(query: ParsedQuery, operand: Operand) -> bool:
    name = query.name(operand)
    meanings = [operand, *(each for each in query.operands if name and each.alias == name)]
    return any(not each.signs and each.terms[0].function in CUTTERS for each in meanings)


def _on_mixed(column: str, cells: TextCells, picks_rows: bool) -> str:
    name = quoted_name(column)
    if picks_rows:
        raise QueryRefused(
            f"{name} is text, and only some of its cells are numbers. To go by those alone, write "
            f"number_or_null({name}), and leave out its NULLs. To go by the alphabet, write "
            f"CAST({name} AS TEXT)."
        )
    return f"In {name}, numbers were sorted by size, below its {cells.other_count} other cells."
