import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import PurePosixPath
from xml.sax.saxutils import quoteattr

import anydoc

from builder.knowledge.parts import File, Part
from builder.knowledge.readers import office

SLIDE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/slide"


def read(file: File) -> Iterator[Part]:
    data = _linked(file) if zipfile.is_zipfile(file.path) else file.path.read_bytes()
    document = office.parse(data, "pptx")
    slides: dict[int, list[anydoc.Block]] = {}
    number = 1
    for block in document.blocks:
        first = block.content[0] if block.content else None
        if first and (start := re.fullmatch(r"slide-(\d+)", first.anchor or "")):
            number = int(start[1])
        slides.setdefault(number, []).append(block)
    writer = office.Writer(document)
    for page in range(1, number + 1):
        text = writer.write(slides.get(page, []))
        title = re.search(r"^#+ (.{1,120})", text, re.MULTILINE)
        scans = list(writer.scans())
        yield Part(
            "\n\n".join([text, *(scan.text for scan in scans)]),
            done=page / number,
            page=page,
            heading=title[1] if title else "",
            scanned=bool(scans),
        )


def _linked(file: File) -> bytes:
    """anydoc marks where a slide starts only if something links to it, so each links to itself."""
    output = BytesIO()
    with zipfile.ZipFile(file.path) as source, zipfile.ZipFile(output, "w") as copy:
        for name in dict.fromkeys(source.namelist()):
            data = source.read(name)
            if re.search(r"slides/_rels/[^/]+\.rels$", name):
                target = quoteattr(PurePosixPath(name).stem)
                link = f'<Relationship Id="itself" Type="{SLIDE}" Target={target}/>'
                data = data.replace(b"</Relationships>", link.encode() + b"</Relationships>")
            copy.writestr(name, data)
    return output.getvalue()
