"""Reads CSV and TSV, whatever their separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from builder.knowledge import tables
from builder.knowledge.formats import MAX_BYTES
from builder.knowledge.parts import DocumentPart, FileToRead
from builder.knowledge.readers.plain import decode
from builder.knowledge.table_detection import TableRow

SEPARATORS = "\t;,|，"
# A comma that is neither in a sentence nor in a number.
BARE_COMMA = re.compile(r"(?<!\d),(?! )|,(?![ \d])")
# Excel's way to name the separator.
SEPARATOR_LINE = re.compile(r'(?i)"?sep=(.)"?.*\n')
# The separator is guessed from this much of the file.
SAMPLE_LENGTH = 200_000
SAMPLE_ROWS = 200


def read(file: FileToRead) -> Iterator[DocumentPart]:
    text = decode(file)
    line_count = text.count("\n") + 1
    for part in tables.sheet(rows(text)):
        part.progress = min(part.first_row / line_count, 1)
        yield part


def rows(text: str, separator: str = "") -> Iterator[TableRow]:
    """The rows of a delimited text, numbered from 1."""
    csv.field_size_limit(MAX_BYTES)
    separator = separator or separator_of(text)
    text = text.replace("\0", "")
    if declaration := SEPARATOR_LINE.match(text):
        text = text[declaration.end() :]
    return (TableRow(number, cells) for number, cells in enumerate(_parse(text, separator), 1))


def separator_of(text: str) -> str:
    """The separator that a text names, or else the one that fits it best."""
    csv.field_size_limit(MAX_BYTES)
    sample = text.replace("\0", "")[:SAMPLE_LENGTH]
    if declaration := SEPARATOR_LINE.match(sample):
        return declaration[1]
    return max(SEPARATORS, key=lambda candidate: _score(sample, candidate))


def _score(sample: str, separator: str) -> tuple[int, bool, int]:
    """How well a separator fits, as a sort key.

    First comes how many rows it cuts alike, then whether it has no other reading, then into how
    many cells it cuts them.
    """
    sampled_rows = islice(_parse(sample, separator), SAMPLE_ROWS)
    widths = Counter(len(row) for row in sampled_rows if len(row) > 1)
    is_unambiguous = _is_unambiguous(sample, separator)
    scores = [(count, is_unambiguous, width) for width, count in widths.items()]
    return max(scores, default=(0, False, 0))


def _is_unambiguous(sample: str, separator: str) -> bool:
    if separator == ",":
        return bool(BARE_COMMA.search(sample))
    return separator != "，"


def _parse(text: str, separator: str) -> Iterator[list[str]]:
    stream = io.StringIO(text)
    start = 0
    while start < len(text):
        lines = iter(stream.readline, "")
        try:
            for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
                start = stream.tell()
                yield _tidied(row)
        except csv.Error:
            # A stray quotation mark would swallow the rows after it.
            stream.seek(start)
            yield _tidied(_parse_line(stream.readline(), separator))
        start = stream.tell()


def _tidied(row: list[str]) -> list[str]:
    return [" ".join(cell.split()) for cell in row]


def _parse_line(line: str, separator: str) -> list[str]:
    quote = None if line.count('"') % 2 else '"'
    return next(csv.reader([line], delimiter=separator, quotechar=quote), [])
