import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2

from builder.knowledge.formats import MAX_PAGES
from builder.knowledge.parts import Part
from builder.knowledge.problems import Unreadable

# PDFium joins a word that is hyphenated across lines, and leaves this in the hyphen's place.
JOINED_HYPHEN = re.compile("[\x02\ufffe]")


def read(path: Path) -> Iterator[Part]:
    try:
        document = pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        raise Unreadable("password" if locked else "damaged") from None
    count = len(document)
    if count > MAX_PAGES:
        raise Unreadable("too_many_pages", f"{MAX_PAGES:,}")
    for index in range(count):
        with closing(document[index]) as page:
            text = page.get_textpage().get_text_range()
        text = JOINED_HYPHEN.sub("", text).replace("\r\n", "\n")
        yield Part(text, done=(index + 1) / count, page=index + 1)
