"""Edits the XML in a zipped document, for what anydoc does not tell: raised and hidden text."""

import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from html import unescape
from io import BytesIO

from builder.knowledge.readers import superscripts

UP, DOWN, END = (mark.encode() for mark in (superscripts.UP, superscripts.DOWN, superscripts.END))
WORD_TEXT = re.compile(rb"(<w:t(?: [^>]*)?(?<!/)>)([^<]*)")
# A run's properties, and what follows them up to its end or to a text box inside it.
WORD_RUN = re.compile(
    rb"(<w:rPr>(?:(?!</?w:rPr>).)*+</w:rPr>)((?:(?!</?w:(?:r|pPr)[ >]).)*+)", re.DOTALL
)
FORMER_PROPERTIES = re.compile(rb"<w:rPrChange [^>]*(?<!/)>.*?</w:rPrChange>", re.DOTALL)
HIDDEN_RUN = re.compile(rb'<w:vanish(?: w:val="(?:1|true|on)")? ?/>')
SLIDE_RUN = re.compile(
    rb'(<a:rPr [^>]*baseline="(-?)[1-9](?:(?!<a:rPr|<a:t>).)*+<a:t>)([^<]*)', re.DOTALL
)


def prepared(data: bytes, edit: Callable[[str, bytes], bytes] = lambda name, part: part) -> bytes:
    """A file that is no zip, or a damaged one, is left for anydoc to judge."""
    if not data.startswith(b"PK"):
        return data
    with suppress(zipfile.BadZipFile):
        output = BytesIO()
        with zipfile.ZipFile(BytesIO(data)) as source, zipfile.ZipFile(output, "w") as copy:
            for name in dict.fromkeys(source.namelist()):
                copy.writestr(name, edit(name, _edited(name, source.read(name))))
        return output.getvalue()
    return data


def margins(data: bytes) -> str:
    """Each line of a Word file's headers and footers, once, and without bare page numbers."""
    lines: list[str] = []
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(BytesIO(data)) as source:
        for name in source.namelist():
            if re.fullmatch(r"word/(header|footer)\d*\.xml", name):
                xml = re.sub(rb"<w:(?:p?tab|br)\b[^>]*>", b"<w:t> </w:t>", source.read(name))
                for paragraph in re.split(rb"</w:p>|<w:txbxContent", xml):
                    text = b"".join(text for _, text in WORD_TEXT.findall(paragraph))
                    lines.append(
                        superscripts.marked(unescape(text.decode(errors="replace"))).strip()
                    )
    return "\n".join(line for line in dict.fromkeys(lines) if not re.fullmatch(r"\d{0,3}", line))


def _edited(name: str, part: bytes) -> bytes:
    if re.fullmatch(r"word/(document|footnotes|endnotes|header|footer)\d*\.xml", name):
        if any(word in part for word in (b"<w:vanish", b"<w:vertAlign")):
            return WORD_RUN.sub(_word_run, FORMER_PROPERTIES.sub(b"", part))
    elif re.fullmatch(r"ppt/\w*[sS]lides/[^/]+\.xml", name):
        return SLIDE_RUN.sub(lambda run: run[1] + (DOWN if run[2] else UP) + run[3] + END, part)
    elif name.endswith((".xhtml", ".html", ".htm")):
        for tag, mark in ((b"sup", UP), (b"sub", DOWN)):
            part = re.sub(rb"<%b(?: [^>]*)?(?<!/)>" % tag, rb"\g<0>" + mark, part)
            part = part.replace(b"</%b>" % tag, END + b"</%b>" % tag)
    return part


def _word_run(run: re.Match[bytes]) -> bytes:
    if HIDDEN_RUN.search(run[1]):
        return run[1] + WORD_TEXT.sub(rb"\1", run[2])
    if position := re.search(rb'<w:vertAlign w:val="(super|sub)script"', run[1]):
        mark = UP if position[1] == b"super" else DOWN
        return run[1] + WORD_TEXT.sub(rb"\1" + mark + rb"\2" + END, run[2])
    return run[0]
