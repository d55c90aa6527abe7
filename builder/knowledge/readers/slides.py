"""Reads PowerPoint files, as a part for each slide."""

import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import PurePosixPath
from xml.sax.saxutils import quoteattr

import anydoc

from builder.knowledge.parts import MAX_HEADING_LENGTH, DocumentPart, FileToRead
from builder.knowledge.readers import office, package

SLIDE_RELATIONSHIP = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/slide"
HIDDEN_SLIDE = re.compile(rb'<p:sld\s[^>]*\bshow="(0|false)"')
TITLE = re.compile(rf"^#+ (.{{1,{MAX_HEADING_LENGTH}}})", re.MULTILINE)


def read(file: FileToRead) -> Iterator[DocumentPart]:
    document = office.parse(_prepare(file.path.read_bytes()), "pptx")
    slides: dict[int, list[anydoc.Block]] = {}
    last_slide = 1
    for block in document.blocks:
        if block.content:
            anchor = re.fullmatch(r"slide-(\d+)", block.content[0].anchor or "")
            if anchor:
                last_slide = int(anchor[1])
        slides.setdefault(last_slide, []).append(block)
    writer = office.MarkdownWriter(document)
    for page in range(1, last_slide + 1):
        text = writer.write(slides.get(page, []))
        title = TITLE.search(text)
        scans = [scan.text for scan in writer.scans()]
        yield DocumentPart(
            "\n\n".join([text, *scans]),
            progress=page / last_slide,
            page=page,
            heading=title[1] if title else "",
            scanned=bool(scans),
        )


def _prepare(data: bytes) -> bytes:
    """The presentation with each slide linked to itself, and with its hidden slides emptied.

    anydoc marks where a slide starts only if something links to it. A hidden slide is emptied,
    and not removed, so that it keeps its number.
    """
    hidden_slides = _hidden_slides(data)

    def edit(name: str, xml: bytes) -> bytes:
        if name in hidden_slides:
            return re.sub(rb"(?s)<p:spTree>.*</p:spTree>", b"<p:spTree/>", xml)
        if not re.search(r"slides/_rels/[^/]+\.rels$", name):
            return xml
        if name.replace("_rels/", "").removesuffix(".rels") in hidden_slides:
            xml = re.sub(rb'<Relationship [^>]*/notesSlide"[^>]*/>', b"", xml)
        target = quoteattr(PurePosixPath(name).stem)
        link = f'<Relationship Id="itself" Type="{SLIDE_RELATIONSHIP}" Target={target}/>'
        return xml.replace(b"</Relationships>", link.encode() + b"</Relationships>")

    return package.prepare(data, edit)


def _hidden_slides(data: bytes) -> set[str]:
    if not zipfile.is_zipfile(BytesIO(data)):
        return set()
    with zipfile.ZipFile(BytesIO(data)) as archive:
        slides = [name for name in archive.namelist() if re.search(r"slides/[^/]+\.xml$", name)]
        return {name for name in slides if HIDDEN_SLIDE.search(archive.read(name))}
