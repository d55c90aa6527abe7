"""Cuts a query into tokens as SQLite does, and writes names and texts as SQL."""

import re
from dataclasses import dataclass

from builder.knowledge.datatables.refusals import QueryRefused

LETTER = r"A-Za-z_\x80-\U0010ffff"
TOKEN = re.compile(
    r"(?P<space>(?:[ \t\n\f\r]|--[^\n]*|/\*.*?(?:\*/|\Z))+)"
    r"|(?P<text>'(?:[^']|'')*+')"
    r"""|(?P<quoted>"(?:[^"]|"")*+"|`(?:[^`]|``)*+`|\[[^\]]*\])"""
    r"|(?P<number>0[xX][0-9a-fA-F]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"|(?P<word>[{LETTER}][{LETTER}0-9$]*)"
    r"|(?P<sign>\|\||<=|>=|<>|!=|==|<<|>>|->>|->|::|.)",
    re.DOTALL,
)


@dataclass
class SqlToken:
    # The name of a group in TOKEN.
    kind: str
    text: str
    # Whether space or a comment stands before it.
    is_spaced: bool = False
    # What is written around it, once the query is mended.
    before: str = ""
    after: str = ""

    @property
    def keyword(self) -> str:
        """A bare word in capitals, or a sign. It is empty for anything else."""
        return self.text.upper() if self.kind in ("word", "sign") else ""

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted")

    @property
    def value(self) -> str:
        """The name or the text, without its quotes."""
        if self.kind not in ("text", "quoted"):
            return self.text
        mark = self.text[0]
        inside = self.text[1:-1]
        return inside if mark == "[" else inside.replace(mark * 2, mark)


class SqlTokens(list[SqlToken]):
    """The tokens of a query."""

    @classmethod
    def of(cls, sql: str) -> "SqlTokens":
        tokens = cls()
        is_spaced = False
        for match in TOKEN.finditer(sql):
            if match.lastgroup != "space":
                tokens.append(SqlToken(match.lastgroup or "", match[0], is_spaced))
            is_spaced = match.lastgroup == "space"
        return tokens

    def at(self, position: int) -> SqlToken:
        """The token at a position, or an empty one beyond either end."""
        if 0 <= position < len(self):
            return self[position]
        return SqlToken("sign", "")

    def partner(self, position: int) -> int:
        """The position of the bracket that closes or opens the one at this position."""
        step = 1 if self[position].keyword == "(" else -1
        depth = 0
        while 0 <= position < len(self):
            depth += {"(": 1, ")": -1}.get(self[position].keyword, 0)
            if not depth:
                return position
            position += step
        raise QueryRefused("A bracket has no partner.")

    def as_sql(self) -> str:
        pieces = []
        for token in self:
            # SQLite takes an unknown name in double quotes for a text. In backticks it is an error.
            text = strict_name(token.value) if token.kind == "quoted" else token.text
            space = " " if token.is_spaced else ""
            pieces.append(f"{space}{token.before}{text}{token.after}")
        return "".join(pieces).strip()


def strict_name(name: str) -> str:
    """A name as SQLite is given it."""
    return "`" + name.replace("`", "``") + "`"


def quoted_name(name: str) -> str:
    """A name as a model is shown it."""
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    """A value as a model would write it, on one line."""
    if isinstance(value, str):
        return "'" + " ".join(value.splitlines()).replace("'", "''") + "'"
    return as_text(value)


def as_text(value: object) -> str:
    """A value of a result. A float has the 15 digits that it is sure of."""
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return format(value + 0.0, ".15g")
    if isinstance(value, bytes):
        return f"({len(value)} bytes)"
    return str(value)
