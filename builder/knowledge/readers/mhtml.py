"""A web page in a MIME message, which is what some programs export as .doc or .xls."""

import email
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

import builder.lib.text
from builder.knowledge.parts import DocumentPart, File
from builder.knowledge.problems import UnreadableFile
from builder.knowledge.readers import html
from builder.knowledge.readers.markdown import sections


def read(file: File) -> Iterator[DocumentPart]:
    pages = []
    for part in email.message_from_bytes(file.path.read_bytes()).walk():
        data = part.get_payload(decode=True)
        if part.get_content_type() == "text/html" and isinstance(data, bytes):
            # Word declares us-ascii or "unicode", whatever it then writes.
            is_utf8 = part.get_content_charset() == "utf-8"
            try:
                page, _ = builder.lib.text.decode(
                    data, file.encoding or ("utf-8" if is_utf8 else "")
                )
            except ValueError:
                raise UnreadableFile("encoding") from None
            pages.append(html.text_of(LexborHTMLParser(page)))
    return sections("\n\n".join(pages))
