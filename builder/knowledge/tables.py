"""Tables as text, cut so that every row stays with its header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, zip_longest

from builder.knowledge import table_detection
from builder.knowledge.parts import DocumentPart
from builder.knowledge.split import PASSAGE_TOKENS, split
from builder.knowledge.table_detection import Header, TableRow
from builder.lib.text import tokens

TABLE = re.compile(
    r"^(?=.*\|)(.*+)\n(?=.*\|)(?=.*-)[-:| \t]++\n((?:(?=.*\|).*+\n?)++)", re.MULTILINE
)
BAR = re.compile(r"(?<!\\)\|")
NAME_LENGTH = 60
# A heading or a caption this short goes with the table under it, even past a passage's size.
CAPTION_TOKENS = 40


def line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def markdown(cells: list[list[str]]) -> str:
    """A table in a document."""
    blocks = []
    rows = (TableRow(number, row) for number, row in enumerate(cells, 1))
    for header, group in groupby(table_detection.under_headers(rows), lambda pair: pair[0]):
        lines = [line(row.cells) if header else _title(row) for _, row in group]
        # Long texts in the first row are no names: the table is there for its layout.
        rule = [line(["---"] * len(header))] if max(map(len, header), default=0) <= 150 else []
        blocks.append("\n".join([line(header), *rule, *lines] if header else lines))
    return "\n\n".join(blocks)


def sheet(rows: Iterable[TableRow], name: str = "") -> Iterator[DocumentPart]:
    """The rows of a spreadsheet, in parts that are one passage each."""
    title = ""
    for header, group in groupby(table_detection.under_headers(rows), lambda pair: pair[0]):
        body = (row for _, row in group)
        if not header:
            titles = list(body)
            title = _title(titles[0])[:NAME_LENGTH]
            text = "\n".join(map(_title, titles))
            yield DocumentPart(
                text, heading=name, sheet=name, rows=_span(titles[0].number, titles[-1].number)
            )
            continue
        for text, first, last in pack(header, body):
            heading = " › ".join(filter(None, [name, title]))
            yield DocumentPart(text, heading=heading, sheet=name, rows=_span(first, last))
        title = ""


def passages(text: str, size: int = PASSAGE_TOKENS) -> list[str]:
    """Like `split`, but it cuts a Markdown table between rows, and repeats its header."""
    found: list[str] = []
    at = 0
    for table in TABLE.finditer(text) if tokens(text) > size else []:
        found += split(text[at : table.start()], size)
        rows = (TableRow(0, _cells(row)) for row in table[2].rstrip("\n").split("\n"))
        first, *rest = (piece for piece, _, _ in pack(tuple(_cells(table[1])), rows, size))
        if found and tokens(found[-1]) <= max(CAPTION_TOKENS, size - tokens(first)):
            first = f"{found.pop()}\n\n{first}"
        found += [first, *rest]
        at = table.end()
    return [*found, *split(text[at:], size)]


def pack(
    header: Header, rows: Iterable[TableRow], size: int = PASSAGE_TOKENS
) -> Iterator[tuple[str, int, int]]:
    """Passages that each start with the header, and the first and last row of each."""
    head = line(header)
    room = size - tokens(head)
    batch: list[tuple[int, str]] = []
    used, header_shown = 0, False

    def flush() -> Iterator[tuple[str, int, int]]:
        if batch:
            yield "\n".join([head, *(text for _, text in batch)]), batch[0][0], batch[-1][0]
            batch.clear()

    number = 0
    for number, cells in rows:
        text = line(cells)
        cost = tokens(text) + 1
        if used + cost > room:
            yield from flush()
            used = 0
        if cost <= room:
            batch.append((number, text))
            used, header_shown = used + cost, True
        else:
            yield from ((piece, number, number) for piece in _fields(header, cells, size))
    yield from flush()
    if not header_shown:
        yield from ((piece, 0, 0) for piece in split(head, size))


def _fields(header: Header, cells: list[str], size: int) -> Iterator[str]:
    """A row that is too long for one passage, with each value beside its name."""
    lines = []
    for name, cell in zip_longest(header, cells, fillvalue=""):
        start = f"{name[: min(NAME_LENGTH, size // 5)]}: " if name else ""
        lines += [start + piece for piece in split(cell, size // 2)]
    # The first value usually says what the row is about.
    key = lines[0][: min(NAME_LENGTH, size // 5)] if lines else ""
    passage: list[str] = []
    used = 0
    for text in lines:
        if passage and used + tokens(text) + 1 > size:
            yield "\n".join(passage)
            passage, used = [key], tokens(key) + 1
        passage.append(text)
        used += tokens(text) + 1
    yield from filter(None, ["\n".join(passage)])


def _cells(text: str) -> list[str]:
    inner = re.sub(r"^\||(?<!\\)\|$", "", text.strip())
    return [cell.strip().replace("\\|", "|") for cell in BAR.split(inner)]


def _title(row: TableRow) -> str:
    return " | ".join(filter(None, row.cells))


def _span(first: int, last: int) -> str:
    return f"{first}–{last}" if last > first else f"{first or ''}"
