import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import PurePosixPath
from xml.sax.saxutils import quoteattr

import anydoc

from builder.knowledge.parts import DocumentPart, File
from builder.knowledge.readers import office, package

SLIDE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/slide"
HIDDEN = re.compile(rb'<p:sld\s[^>]*\bshow="(0|false)"')


def read(file: File) -> Iterator[DocumentPart]:
    document = office.parse(_prepared(file.path.read_bytes()), "pptx")
    slides: dict[int, list[anydoc.Block]] = {}
    number = 1
    for block in document.blocks:
        first = block.content[0] if block.content else None
        if first and (start := re.fullmatch(r"slide-(\d+)", first.anchor or "")):
            number = int(start[1])
        slides.setdefault(number, []).append(block)
    writer = office.MarkdownWriter(document)
    for page in range(1, number + 1):
        text = writer.write(slides.get(page, []))
        title = re.search(r"^#+ (.{1,120})", text, re.MULTILINE)
        scans = list(writer.scans())
        yield DocumentPart(
            "\n\n".join([text, *(scan.text for scan in scans)]),
            done=page / number,
            page=page,
            heading=title[1] if title else "",
            scanned=bool(scans),
        )


def _prepared(data: bytes) -> bytes:
    """anydoc marks where a slide starts only if something links to it, so each links to itself.

    A hidden slide is emptied, and so keeps its number.
    """
    hidden = _hidden(data)

    def edit(name: str, part: bytes) -> bytes:
        if name in hidden:
            return re.sub(rb"(?s)<p:spTree>.*</p:spTree>", b"<p:spTree/>", part)
        if not re.search(r"slides/_rels/[^/]+\.rels$", name):
            return part
        if name.replace("_rels/", "").removesuffix(".rels") in hidden:
            part = re.sub(rb'<Relationship [^>]*/notesSlide"[^>]*/>', b"", part)
        target = quoteattr(PurePosixPath(name).stem)
        link = f'<Relationship Id="itself" Type="{SLIDE}" Target={target}/>'
        return part.replace(b"</Relationships>", link.encode() + b"</Relationships>")

    return package.prepared(data, edit)


def _hidden(data: bytes) -> set[str]:
    if not zipfile.is_zipfile(BytesIO(data)):
        return set()
    with zipfile.ZipFile(BytesIO(data)) as source:
        slides = (name for name in source.namelist() if re.search(r"slides/[^/]+\.xml$", name))
        return {name for name in slides if HIDDEN.search(source.read(name))}
