"""Turns passages back into what a page shows: paragraphs and tables, with struck-out words.

Nothing else of Markdown is applied, as the point is to see the text just as it was read.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from builder.knowledge import tables
from builder.knowledge.models import Passage

STRUCK = re.compile(r"(?<!~)~~(?!\s)([^~]++(?:~[^~]++)*+)~~(?!~)")
# The line under a header. A single dash between spaces is a cell's value.
RULE_CELL = re.compile(r" *(?::?-{3,}:?|:-+:?|-+:) *|-+")


class TextRun(NamedTuple):
    text: str
    is_struck: bool


@dataclass
class TextBlock:
    """Some paragraphs, or else a table."""

    text: str = ""
    # The header comes first.
    rows: list[list[str]] | None = None
    is_marked: bool = False
    marked_rows: list[list[str]] = field(default_factory=list)


@dataclass
class PassageGroup:
    """Consecutive passages under one heading, and their place."""

    page: int | None
    label: str
    heading: str
    rows: str
    blocks: list[TextBlock]


def groups(passages: Iterable[Passage]) -> list[PassageGroup]:
    result = []
    for heading, under_heading in groupby(passages, lambda passage: passage.heading):
        group = list(under_heading)
        first = group[0]
        texts = [passage.text for passage in group]
        result.append(PassageGroup(first.page, first.label, heading, _rows(group), blocks(texts)))
    return result


def blocks(texts: Iterable[str]) -> list[TextBlock]:
    """The blocks of consecutive passages. What was cut between two of them is joined again."""
    result: list[TextBlock] = []
    for text in texts:
        found = list(_blocks_of(text))
        if result and found and _join(result[-1], found[0]):
            del found[0]
        result += found
    return result


def with_marks(shown: list[TextBlock], passage: str) -> list[TextBlock]:
    """The blocks of a text, with the paragraphs and the rows of one of its passages marked."""
    own = blocks([passage])
    rows = [row for block in own for row in (block.rows or [])[1:]]
    texts = [block.text for block in own if block.text]
    marked = []
    for block in shown:
        if block.rows:
            marked.append(TextBlock(rows=block.rows, marked_rows=rows))
            continue
        rest = block.text
        if texts and texts[0] in rest:
            before, found, rest = rest.partition(texts.pop(0))
            marked += _paragraphs(before.split("\n"))
            marked.append(TextBlock(found, is_marked=True))
        marked += _paragraphs(rest.split("\n"))
    return marked


def passages_in(text: str) -> list[str]:
    """Cuts passages that were joined by line breaks apart again, where a table's header repeats."""
    pieces: list[list[str]] = [[]]
    header = ""
    for line in text.split("\n"):
        if not is_row(line):
            header = ""
        elif line == header:
            pieces.append([])
        elif not header:
            header = line
        pieces[-1].append(line)
    return ["\n".join(lines) for lines in pieces]


def runs(text: str) -> list[TextRun]:
    """A text's stretches, of which every second is struck out."""
    pieces = enumerate(STRUCK.split(text))
    return [TextRun(piece, is_struck=number % 2 == 1) for number, piece in pieces if piece]


def _blocks_of(text: str) -> Iterator[TextBlock]:
    lines = text.split("\n")
    text_start = 0
    position = 0
    while position < len(lines):
        end = _table_end(lines, position)
        if end - position < 2:
            position += 1
            continue
        yield from _paragraphs(lines[text_start:position])
        yield _table(lines[position:end])
        text_start = position = end
    yield from _paragraphs(lines[text_start:])


def _table_end(lines: list[str], start: int) -> int:
    """The position after the last row of a table that starts here."""
    # With a rule under its header, a table needs no bars at its edges.
    has_rule = start + 1 < len(lines) and _is_rule(lines[start + 1])
    end = start
    while end < len(lines) and (is_row(lines[end]) or (has_rule and "|" in lines[end])):
        end += 1
    return end


def _paragraphs(lines: list[str]) -> Iterator[TextBlock]:
    text = "\n".join(lines).strip("\n")
    if text.strip():
        yield TextBlock(text)


def _table(lines: list[str]) -> TextBlock:
    if _is_rule(lines[1]):
        del lines[1]
    return TextBlock(rows=[tables.cells_of(line) for line in lines])


def _join(block: TextBlock, following: TextBlock) -> bool:
    """Adds a block to the one before it if it goes on with that, and says whether it did."""
    if block.text and following.text:
        block.text += f"\n\n{following.text}"
        return True
    if block.rows and following.rows and block.rows[0] == following.rows[0]:
        block.rows += following.rows[1:]
        return True
    return False


def is_row(line: str) -> bool:
    line = line.strip()
    return len(line) > 2 and line.startswith("|") and line.endswith("|")


def _is_rule(line: str) -> bool:
    return "|" in line and all(RULE_CELL.fullmatch(cell) for cell in tables.between_bars(line))


def _rows(passages: list[Passage]) -> str:
    """The rows of a spreadsheet that these passages span, as "7" or "7–12"."""
    numbers = [number for passage in passages for number in passage.rows.split("–") if number]
    if len(set(numbers)) > 1:
        return f"{numbers[0]}–{numbers[-1]}"
    return numbers[0] if numbers else ""
