"""Finds the operands of a query that SQLite has accepted, and which are compared with which.

An operand is terms joined by signs that bind more tightly than a comparison, as in `a.x * (2 + y)`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from builder.knowledge.datatables.tokens import SqlToken, SqlTokens

EQUALITIES = ("=", "==", "!=", "<>", "IN")
# Each comparison, and what it is with its sides swapped.
MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "=": "=", "==": "=", "!=": "!=", "<>": "<>"}
ARITHMETIC = ("+", "-", "*", "/", "%")
TIGHT_SIGNS = (*ARITHMETIC, "||", "->", "->>", "&", "|", "<<", ">>")
UNARY_SIGNS = ("-", "+", "~")
CLAUSES = ("SELECT", "FROM", "WHERE", "HAVING", "LIMIT", "VALUES")
COMPOUNDS = ("UNION", "EXCEPT", "INTERSECT")
# The words that an operand can follow, and that start none.
JOINING_WORDS = """ALL AND AS BETWEEN BY DISTINCT ELSE ESCAPE EXISTS GLOB IN IS JOIN LIKE NOT ON OR
    REGEXP THEN USING WHEN"""
KEYWORDS = (*CLAUSES, *COMPOUNDS, *JOINING_WORDS.split())


@dataclass(eq=False)
class Term:
    """A literal, a name, a call, a CASE or a bracket, by the positions of its tokens."""

    operand: "Operand"
    # `first` is that of any sign before it, and `start` its own.
    first: int
    start: int
    last: int = 0
    # In small letters: the name of the function, or "case", or "(" for a bracket.
    function: str = ""
    # The operands right inside it, but for those of a window or a filter.
    inner: list["Operand"] = field(default_factory=list)

    @property
    def is_subquery(self) -> bool:
        return any(operand.clause == "SELECT" for operand in self.inner)

    @property
    def content(self) -> "Operand | None":
        """The one operand whose value a bracket has, as in (a + 1) or (SELECT max(a) FROM b)."""
        if self.function != "(":
            return None
        found = self.inner
        if self.is_subquery:
            found = [operand for operand in found if operand.clause == "SELECT"]
        return found[0] if len(found) == 1 else None


@dataclass(eq=False)
class Operand:
    # Such as "SELECT", or "ORDER" for ORDER BY. It is empty in a bracket that has no clauses.
    clause: str
    outer: Term | None
    # The operands of its own SELECT or bracket, itself included.
    siblings: list["Operand"]
    terms: list[Term] = field(default_factory=list)
    # Those between the terms.
    signs: list[str] = field(default_factory=list)
    alias: str = ""

    @property
    def first(self) -> int:
        return self.terms[0].first

    @property
    def last(self) -> int:
        return self.terms[-1].last


class SqlComparison(NamedTuple):
    """An operand and what it is compared with. A CASE on a value has the sign "IN"."""

    operand: Operand
    sign: str
    others: list[Operand]


class ParsedQuery:
    """The tokens of a query, and its operands with the inner ones first."""

    def __init__(self, tokens: SqlTokens) -> None:
        self.tokens = tokens
        self.operands: list[Operand] = []
        self._read_level(0, None, [])
        self._by_first = {operand.first: operand for operand in self.operands}
        self.terms = [term for operand in self.operands for term in operand.terms]
        self.comparisons = list(self._comparisons())

    def before(self, part: Operand | Term) -> str:
        return self.tokens.at(part.first - 1).keyword

    def after(self, part: Operand | Term) -> str:
        return self.tokens.at(part.last + 1).keyword

    def literal(self, part: Operand | Term) -> SqlToken | None:
        """The text or the number that this is, without its sign."""
        term = part.terms[0] if isinstance(part, Operand) else part
        if term.last == part.last and term.content and not term.is_subquery:
            return self.literal(term.content)
        token = self.tokens.at(term.start)
        is_alone = term.start == part.last
        return token if is_alone and token.kind in ("text", "number") else None

    def name(self, part: Operand | Term) -> str:
        """The column or the alias that this is, in small letters."""
        term = part.terms[0] if isinstance(part, Operand) else part
        token = self.tokens.at(term.last)
        is_plain = term.last == part.last and term.first == term.start and not term.function
        is_collated = self.tokens.at(term.last - 1).keyword == "COLLATE"
        return token.value.lower() if is_plain and token.is_name and not is_collated else ""

    def cast_type(self, cast: Term) -> str:
        return self.tokens.at(cast.inner[0].last + 2).keyword if cast.inner else ""

    def starts_column(self, operand: Operand) -> bool:
        """Whether an operand of a SELECT clause is the first of a result's column."""
        return self.before(operand) in ("SELECT", "DISTINCT", "ALL", ",")

    def numbered_column(self, key: Operand) -> Operand | None:
        """The result's column that a key of ORDER BY or GROUP BY gives by its number."""
        number = self.literal(key)
        if not (number and number.text.isdigit()):
            return None
        siblings = key.siblings
        if key.clause == "ORDER":
            # After a UNION, the columns are those of its first SELECT.
            siblings = next(each for each in self.operands if each.outer is key.outer).siblings
        columns = [
            each for each in siblings if each.clause == "SELECT" and self.starts_column(each)
        ]
        index = int(number.text[:9]) - 1
        return columns[index] if 0 <= index < len(columns) else None

    def wrap(self, first: int, last: int, opening: str, closing: str = ")") -> None:
        """Writes something around these tokens, and around what they were given before."""
        self.tokens[first].before = opening + self.tokens[first].before
        self.tokens[first].is_spaced |= bool(opening) and self.tokens.at(first - 1).kind != "sign"
        self.tokens[last].after += closing

    def _read_level(self, position: int, outer: Term | None, found: list[Operand]) -> int:
        """Reads on to the end of a bracket or a CASE, and returns the position of that."""
        tokens = self.tokens
        clause = ""
        siblings: list[Operand] = []
        follows_operand = False
        while position < len(tokens):
            token = tokens[position]
            word = token.keyword
            ends_case = word == "END" and follows_operand and outer and outer.function == "case"
            if word == ")" or ends_case:
                break
            is_label = token.is_name or token.kind == "text"
            is_label &= follows_operand or tokens.at(position - 1).keyword == "AS"
            is_sign = token.kind == "sign" and word not in ("(", *UNARY_SIGNS)
            if word in KEYWORDS or is_label or is_sign:
                if word == "BY":
                    clause = tokens[position - 1].keyword
                elif word in CLAUSES:
                    clause = word
                elif word in COMPOUNDS:
                    siblings = []
                elif is_label and word not in KEYWORDS and clause == "SELECT" and siblings:
                    siblings[-1].alias = token.value.lower()
                follows_operand = word in ("ISNULL", "NOTNULL")
                position += 1
                continue
            operand = Operand(clause, outer, siblings)
            self._read_operand(position, operand)
            siblings.append(operand)
            found.append(operand)
            follows_operand = True
            position = operand.last + 1
        return position

    def _read_operand(self, position: int, operand: Operand) -> None:
        operand.terms.append(self._read_term(position, operand))
        while (sign := self.after(operand)) in TIGHT_SIGNS:
            operand.signs.append(sign)
            operand.terms.append(self._read_term(operand.last + 2, operand))
        self.operands.append(operand)

    def _read_term(self, position: int, operand: Operand) -> Term:
        tokens = self.tokens
        term = Term(operand, position, position)
        while tokens.at(term.start).keyword in UNARY_SIGNS:
            term.start += 1
        term.last = term.start
        token = tokens.at(term.start)
        if token.keyword in ("(", "CASE"):
            term.function = token.keyword.lower()
            term.last = self._read_level(term.start + 1, term, term.inner)
        elif token.is_name and self.after(term) == "(":
            term.function = token.value.lower()
            term.last = self._read_level(term.start + 2, term, term.inner)
            for word in ("FILTER", "OVER"):
                if self.after(term) == word:
                    term.last += 2
                    if tokens.at(term.last).keyword == "(":
                        term.last = self._read_level(term.last + 1, term, [])
        while self.after(term) in (".", "COLLATE"):
            term.last += 2
        return term

    def _comparisons(self) -> Iterator[SqlComparison]:
        for operand in self.operands:
            position = operand.last + (2 if self.after(operand) == "NOT" else 1)
            sign = self.tokens.at(position).keyword
            other = self._by_first.get(position + 1)
            if self.before(operand) == "CASE" and self.after(operand) == "WHEN":
                values = [each for each in operand.siblings if self.before(each) == "WHEN"]
                yield SqlComparison(operand, "IN", values)
            elif other and sign in MIRRORED:
                yield self._pair(operand, sign, other)
            elif other and sign == "BETWEEN":
                yield self._pair(operand, ">=", other)
                if upper := self._by_first.get(other.last + 2):
                    yield self._pair(operand, "<=", upper)
            elif other and sign == "IN":
                listed = other.terms[0]
                if listed.content:
                    yield SqlComparison(operand, sign, [listed.content])
                elif listed.inner and not listed.is_subquery:
                    yield SqlComparison(operand, sign, listed.inner)

    def _pair(self, left: Operand, sign: str, right: Operand) -> SqlComparison:
        """A comparison with any literal on its right."""
        if self.literal(left):
            return SqlComparison(right, MIRRORED[sign], [left])
        return SqlComparison(left, sign, [right])
