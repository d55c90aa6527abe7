"""Finds the Markdown whose rendering would take time or memory out of proportion to its length.

The renderer is native code, which nothing can interrupt, so this is judged before it starts.
Code fences excuse nothing: where we and the renderer disagreed about one, a bound would be lost.
"""

import re
from itertools import pairwise

from runs.chat import markdown_blocks

MAX_LENGTH = 500_000
MAX_COLUMNS = 500
# Of quotation marks, bullets and their indents before a line. A level of nesting takes at least 1.
MAX_MARGIN = 200
# The renderer reads the rest of the paragraph for each `\(` or `\[`, and the rest of the line
# for each `@` and for each `)` after an address.
MAX_MARKS = 2000

BLANK_LINE = re.compile(r"\n[ \t]*\n")
MARGIN = re.compile(r"^\ufeff*+(?:[ \t]*+(?:>|(?:[-+*]|[0-9]{1,9}[.)])(?!\S)))++", re.MULTILINE)
TABLE_RULE = re.compile(r"[-|:>\s]+")
DASHES = re.compile("-+")


def split(text: str) -> tuple[str, str, str]:
    """The text in three parts: Markdown, what must be shown as plain text, and Markdown again.

    Its lines must end in line feeds alone.
    """
    head = text[:MAX_LENGTH]
    rest = text[MAX_LENGTH:]
    if not _is_costly(head):
        return head, rest, ""
    edges = [0, *markdown_blocks.starts(head.split("\n")), len(head)]
    costly = [(start, end) for start, end in pairwise(edges) if _is_costly(head[start:end])]
    start = min((start for start, _ in costly), default=0)
    end = costly[-1][1] if costly and not rest else len(text)
    return text[:start], text[start:end], text[end:]


def _is_costly(text: str) -> bool:
    if any(len(margin) > MAX_MARGIN for margin in MARGIN.findall(text)):
        return True
    return any(_has_vast_table(part) or _has_many_marks(part) for part in BLANK_LINE.split(text))


def _has_vast_table(paragraph: str) -> bool:
    """Whether a table has more cells than characters, as short rows are filled with empty cells."""
    if "|" not in paragraph:
        return False
    columns = cells = 0
    for line in paragraph.split("\n"):
        if TABLE_RULE.fullmatch(line) and "|" in line:
            columns = max(columns, len(DASHES.findall(line)))
        cells += columns
    return columns > MAX_COLUMNS or cells > len(paragraph.strip())


def _has_many_marks(paragraph: str) -> bool:
    if len(paragraph) <= MAX_MARKS:
        return False
    if paragraph.count("\\(") + paragraph.count("\\[") > MAX_MARKS:
        return True
    return any(line.count("@") + line.count(")") > MAX_MARKS for line in paragraph.split("\n"))
