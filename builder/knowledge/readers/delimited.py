import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from builder.knowledge import tables
from builder.knowledge.formats import MAX_BYTES
from builder.knowledge.parts import DocumentPart, File
from builder.knowledge.readers.plain import decode
from builder.knowledge.table_detection import TableRow

SEPARATORS = "\t;,|，"
# One that is neither in a sentence nor in a number.
BARE_COMMA = re.compile(r"(?<!\d),(?! )|,(?![ \d])")


def read(file: File) -> Iterator[DocumentPart]:
    text = decode(file)
    lines = text.count("\n") + 1
    for part in tables.sheet(rows(text)):
        part.done = min(int(part.rows.partition("–")[0] or 0) / lines, 1)
        yield part


def rows(text: str) -> Iterator[TableRow]:
    csv.field_size_limit(MAX_BYTES)
    text = text.replace("\0", "")
    # Excel's way to name the separator.
    if named := re.match(r'(?i)"?sep=(.)"?.*\n', text):
        text = text[named.end() :]
    separator = named[1] if named else max(SEPARATORS, key=lambda s: _fit(text[:200_000], s))
    return (TableRow(n, cells) for n, cells in enumerate(_rows(io.StringIO(text), separator), 1))


def _fit(sample: str, separator: str) -> tuple[int, bool, int]:
    """How many rows it cuts alike, whether it has no other reading, and into how many cells."""
    rows = islice(_rows(io.StringIO(sample), separator), 200)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    sure = bool(BARE_COMMA.search(sample)) if separator == "," else separator != "，"
    return max(((count, sure, width) for width, count in widths.items()), default=(0, False, 0))


def _rows(stream: io.StringIO, separator: str) -> Iterator[list[str]]:
    while True:
        start = stream.tell()
        lines = iter(stream.readline, "")
        row = None
        with suppress(csv.Error):
            row = next(
                csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), None
            )
        if stream.tell() == start:
            return
        if row is None:
            # A stray quotation mark would swallow the rows after it.
            stream.seek(start)
            line = stream.readline()
            quote = None if line.count('"') % 2 else '"'
            row = next(csv.reader([line], delimiter=separator, quotechar=quote), [])
        yield [" ".join(cell.split()) for cell in row]
