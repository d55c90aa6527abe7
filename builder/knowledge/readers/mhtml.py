"""Reads a web page in a MIME message, which is what some programs export as .doc or .xls."""

import email
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

import builder.lib.text
from builder.knowledge.parts import DocumentPart, FileToRead
from builder.knowledge.problems import UnreadableFile
from builder.knowledge.readers import html
from builder.knowledge.readers.markdown import sections


def read(file: FileToRead) -> Iterator[DocumentPart]:
    pages = []
    for mime_part in email.message_from_bytes(file.path.read_bytes()).walk():
        data = mime_part.get_payload(decode=True)
        if mime_part.get_content_type() != "text/html" or not isinstance(data, bytes):
            continue
        encoding = file.encoding
        # No other charset is believed: Word declares us-ascii or "unicode", whatever it writes.
        if not encoding and mime_part.get_content_charset() == "utf-8":
            encoding = "utf-8"
        try:
            page, _ = builder.lib.text.decode(data, encoding)
        except ValueError:
            raise UnreadableFile("encoding") from None
        pages.append(html.text_of(LexborHTMLParser(page)))
    return sections("\n\n".join(pages))
