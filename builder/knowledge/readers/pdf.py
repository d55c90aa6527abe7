import logging
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pypdf
import pypdfium2
from PIL import Image

from builder.knowledge import ocr
from builder.knowledge.formats import MAX_PAGES
from builder.knowledge.normalize import skeleton
from builder.knowledge.parts import DocumentPart, File
from builder.knowledge.problems import UnreadableFile

# PDFium joins a word that is hyphenated across lines, and leaves one of these for the hyphen.
JOINED = re.compile(r"(?<!\S)([^\s\x02\ufffe]*+)[\x02\ufffe](\S*)")
NO_CHARACTER = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
SAMPLED = 100
# Text on less of a page than this is a stamp or a caption, and not what a scan under it says.
STAMP_SHARE = 0.04
HIDDEN_FLAG, PASSWORD_FLAG = 1 << 1, 1 << 13


def read(file: File) -> Iterator[DocumentPart]:
    try:
        document = pypdfium2.PdfDocument(file.path)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (
            pypdfium2.raw.FPDF_ERR_PASSWORD,
            pypdfium2.raw.FPDF_ERR_SECURITY,
        )
        raise UnreadableFile("password" if locked else "damaged") from None
    with closing(document):
        count = len(document)
        if count > MAX_PAGES:
            raise UnreadableFile("too_many_pages", f"{MAX_PAGES:,}")
        labels, headings = _contents(file.path)
        fields = _fields(file.path) if document.get_formtype() else {}
        heading = ""
        for index in range(count):
            part = DocumentPart("")
            # A page that cannot be opened is named as one with no text.
            with suppress(pypdfium2.PdfiumError), closing(document[index]) as page:
                part = _read_page(page)
            part.text = "\n".join([part.text, *fields.get(index, [])])
            part.done, part.page = (index + 1) / count, index + 1
            part.heading = heading = headings.get(index, heading)
            part.label = labels.get(index, "")
            yield part


def draw(page: Any, longest_side: int) -> Image.Image:
    image: Image.Image = page.render(scale=longest_side / max(page.get_size())).to_pil()
    return image


def _read_page(page: Any) -> DocumentPart:
    layer = page.get_textpage()
    text = layer.get_text_range().replace("\r\n", "\n")
    text = JOINED.sub(lambda match: _joined(match, text), text).replace("\ufffe", "")
    garbled = _is_garbled(layer, text)
    if garbled or _is_drawn(page, layer, text):
        scan = ocr.read(draw(page, ocr.MAX_SIDE_PIXELS))
        if garbled or len(skeleton(scan.text)) > len(skeleton(text)) * 1.2:
            # OCR may have missed or misread the little that the page did say.
            missed = [s for s in text.split("\n") if skeleton(s) not in skeleton(scan.text)]
            scan.text = "\n".join([scan.text, *([] if garbled else missed)])
            return scan
    return DocumentPart(text)


def _joined(match: re.Match[str], text: str) -> str:
    """The hyphen stays in an id or an address, and in a word that the page spells with one."""
    start, end = match[1], match[2].rstrip(".,;:)")
    plain = re.fullmatch(r"\W*[^\W\d_]+", start) and re.match(r"[^\W\d_]+(?!\S*[-/\d])", end)
    is_word = plain and end[0].islower() and f"{start}-{end}" not in text
    return f"{start}{'' if is_word else '-'}{match[2]}"


def _is_garbled(layer: Any, text: str) -> bool:
    """A font with no Unicode map gives the numbers of its glyphs, which pass for characters."""
    count = layer.count_chars()
    places = range(0, count, max(count // SAMPLED, 1))
    unmapped = sum(pypdfium2.raw.FPDFText_HasUnicodeMapError(layer, at) == 1 for at in places)
    # Old TeX fonts have no map either, but number their letters as ASCII does.
    words = re.findall(r"\b[A-Za-z]?[a-z]*[aeiouy][a-z]+\b", text[:2000])
    readable = sum(map(len, words)) > 0.4 * len(text[:2000])
    return not readable and (
        unmapped > 0.3 * len(places) or len(NO_CHARACTER.findall(text)) > 0.3 * len(text)
    )


def _is_drawn(page: Any, layer: Any, text: str) -> bool:
    """Whether it may show words as pictures or outlines."""
    if not text.strip():
        return True
    width, height = page.get_size()
    little = len(skeleton(text)) < ocr.LITTLE_TEXT
    if not little and _text_area(layer) > STAMP_SHARE * width * height:
        return False
    area = paths = 0
    for thing in page.get_objects():
        paths += thing.type == pypdfium2.raw.FPDF_PAGEOBJ_PATH
        if thing.type == pypdfium2.raw.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = thing.get_bounds()
            area += (right - left) * (top - bottom)
    if little:
        return bool(area > width * height / 4 or paths > 300)
    return bool(area > width * height / 2)


def _text_area(layer: Any) -> float:
    boxes = map(layer.get_rect, range(layer.count_rects()))
    return float(sum((right - left) * (top - bottom) for left, bottom, right, top in boxes))


def _fields(path: Path) -> dict[int, list[str]]:
    """By page: what is filled in on a form, which is no part of the page's text."""
    fields: dict[int, list[str]] = {}
    with suppress(Exception), path.open("rb") as stream:
        for index, page in enumerate(pypdf.PdfReader(stream).pages):
            for annotation in page.annotations or []:
                with suppress(Exception):
                    line = _field(annotation.get_object())
                    if line and line not in fields.setdefault(index, []):
                        fields[index].append(line)
    return fields


def _field(widget: Any) -> str:
    kind, value = widget.get_inherited("/FT"), widget.get_inherited("/V")
    unseen = widget.get_inherited("/F", 0) & HIDDEN_FLAG or (
        kind == "/Tx" and widget.get_inherited("/Ff", 0) & PASSWORD_FLAG
    )
    if unseen or kind not in ("/Tx", "/Ch", "/Btn"):
        return ""
    # A list may store a code for the words that it shows.
    shown = dict(pair for pair in widget.get_inherited("/Opt", []) if isinstance(pair, list))
    values = [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str)]
    text = ", ".join(v.removeprefix("/") if kind == "/Btn" else shown.get(v, v) for v in values)
    name = widget.get_inherited("/TU") or widget.get_inherited("/T", "")
    return f"{name}: {' '.join(text.split())}" if text.strip() and value != "/Off" else ""


def _contents(path: Path) -> tuple[dict[int, str], dict[int, str]]:
    """By page: the printed labels, and where the outline stands at its end."""
    labels: dict[int, str] = {}
    headings: dict[int, str] = {}

    def walk(entries: list[Any], above: list[str]) -> None:
        trail = above
        for entry in entries:
            if isinstance(entry, list):
                walk(entry, trail)
                continue
            trail = [*above, " ".join(str(entry.title).split())[:120]]
            if (index := reader.get_destination_page_number(entry)) is not None:
                headings[index] = " › ".join(trail[:3])

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    # The text is worth having even where these are damaged.
    with suppress(Exception), path.open("rb") as stream:
        reader = pypdf.PdfReader(stream)
        with suppress(Exception):
            walk(reader.outline, [])
        if "/PageLabels" in reader.root_object:
            printed = enumerate(reader.page_labels)
            labels = {index: label[:40] for index, label in printed if label != str(index + 1)}
    return labels, headings
