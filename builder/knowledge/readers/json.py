"""Reads JSON as text, so that comments and slips in it do no harm, and no number is rounded."""

from collections.abc import Iterator

from builder.knowledge.parts import DocumentPart, FileToRead
from builder.knowledge.readers import plain
from builder.lib.text import unescape_json


def read(file: FileToRead) -> Iterator[DocumentPart]:
    return plain.parts(unescape_json(plain.decode(file), ascii_too=True))
