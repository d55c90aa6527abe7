"""Edits the XML in a zipped document, for what anydoc does not report: raised and hidden text."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from html import unescape
from io import BytesIO

from builder.knowledge.readers import superscripts

UP = superscripts.UP.encode()
DOWN = superscripts.DOWN.encode()
END = superscripts.END.encode()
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


def prepare(data: bytes, edit: Callable[[str, bytes], bytes] = lambda name, xml: xml) -> bytes:
    """The document with its superscripts marked, its hidden text removed and `edit` applied.

    `edit` is given the name and the bytes of each entry. A file that is no zip, or a damaged one,
    is left for anydoc to judge.
    """
    if not data.startswith(b"PK"):
        return data
    with suppress(zipfile.BadZipFile):
        output = BytesIO()
        with zipfile.ZipFile(BytesIO(data)) as archive, zipfile.ZipFile(output, "w") as copy:
            for name in dict.fromkeys(archive.namelist()):
                xml = _edit_entry(name, archive.read(name))
                copy.writestr(name, edit(name, xml))
        return output.getvalue()
    return data


def headers_and_footers(data: bytes) -> str:
    """Each line of a Word file's headers and footers, once, and without bare page numbers."""
    lines: list[str] = []
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(BytesIO(data)) as archive:
        for name in archive.namelist():
            if re.fullmatch(r"word/(header|footer)\d*\.xml", name):
                lines.extend(_word_paragraphs(archive.read(name)))
    return "\n".join(line for line in dict.fromkeys(lines) if not re.fullmatch(r"\d{0,3}", line))


def _word_paragraphs(xml: bytes) -> Iterator[str]:
    xml = re.sub(rb"<w:(?:p?tab|br)\b[^>]*>", b"<w:t> </w:t>", xml)
    for paragraph in re.split(rb"</w:p>|<w:txbxContent", xml):
        escaped = b"".join(text for _, text in WORD_TEXT.findall(paragraph))
        yield superscripts.resolve(unescape(escaped.decode(errors="replace"))).strip()


def _edit_entry(name: str, xml: bytes) -> bytes:
    if re.fullmatch(r"word/(document|footnotes|endnotes|header|footer)\d*\.xml", name):
        if b"<w:vanish" in xml or b"<w:vertAlign" in xml:
            return WORD_RUN.sub(_edit_word_run, FORMER_PROPERTIES.sub(b"", xml))
    elif re.fullmatch(r"ppt/\w*[sS]lides/[^/]+\.xml", name):
        return SLIDE_RUN.sub(_edit_slide_run, xml)
    elif name.endswith((".xhtml", ".html", ".htm")):
        for tag, marker in ((b"sup", UP), (b"sub", DOWN)):
            xml = re.sub(rb"<%b(?: [^>]*)?(?<!/)>" % tag, rb"\g<0>" + marker, xml)
            xml = xml.replace(b"</%b>" % tag, END + b"</%b>" % tag)
    return xml


def _edit_word_run(run: re.Match[bytes]) -> bytes:
    properties, body = run.groups()
    if HIDDEN_RUN.search(properties):
        return properties + WORD_TEXT.sub(rb"\1", body)
    position = re.search(rb'<w:vertAlign w:val="(super|sub)script"', properties)
    if not position:
        return properties + body
    marker = UP if position[1] == b"super" else DOWN
    return properties + WORD_TEXT.sub(rb"\1" + marker + rb"\2" + END, body)


def _edit_slide_run(run: re.Match[bytes]) -> bytes:
    opening_tags, minus_sign, text = run.groups()
    marker = DOWN if minus_sign else UP
    return opening_tags + marker + text + END
