"""Reads the text in a picture, whichever way up it lies. `scans` has the steps."""

import math
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageOps

from builder.knowledge.layout import scanned
from builder.knowledge.layout.shapes import Box, Drawing, Inset
from builder.knowledge.parts import BoundingBox, DocumentPart, FileToRead, TextLine
from builder.knowledge.problems import UnreadableFile

if TYPE_CHECKING:
    from builder.knowledge.scans.lines import ScannedLine, ScannedPage
    from builder.knowledge.scans.regions import Pixels

FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF"]
# The size at which to draw a page for OCR.
MAX_SIDE_PIXELS = 2000
MAX_MEGAPIXELS = 150
# A larger picture is shrunk first, to save memory.
WORKING_PIXELS = 40_000_000
# Its libraries have no wheels for some Pythons: see pyproject.toml.
IS_INSTALLED = all(map(find_spec, ["cv2", "onnxruntime", "rapidocr"]))


def read(image: Image.Image, file: FileToRead, page: int | None = None) -> DocumentPart:
    """A picture's text in reading order, with the place of each line.

    What cannot be read is left out, and noted in `file` under the number of the `page`.
    """
    if not IS_INSTALLED:
        file.omit("no_ocr")
        return DocumentPart("", scanned=True)
    from builder.knowledge.scans import lines

    pixels = _pixels(image)
    scan = lines.read(pixels)
    if scan.has_unread_text and page:
        file.omit("script", str(page))
    elif scan.has_unread_text:
        file.omit("script_in_pictures")
    elif scan.is_unclear and page:
        file.omit("unclear", str(page))
    elif scan.is_unclear:
        file.omit("unclear_pictures")
    texts = []
    ocr_lines = []
    for angle, group in _by_direction(scan):
        marked = [replace(line, text=line.marked_text) for line in group]
        texts.append(_laid_out(marked, angle, scan))
        ocr_lines += [TextLine(line.text, _drawn_box(line, pixels)) for line in marked]
    return DocumentPart("\n\n".join(texts), scanned=True, ocr_lines=ocr_lines)


def check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_MEGAPIXELS * 10**6:
        raise UnreadableFile("too_many_pixels", MAX_MEGAPIXELS)


def may_have_text(image: Image.Image) -> bool:
    """Whether a picture is worth reading. This takes a fraction of the time that reading does."""
    if not IS_INSTALLED:
        return True
    from builder.knowledge.scans import engine

    return engine.may_have_text(_pixels(image))


def flatten(image: Image.Image) -> Image.Image:
    """A picture upright, in 8-bit colour, and on white where it is transparent."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


def _pixels(image: Image.Image) -> "Pixels":
    image = flatten(image)
    image = image.reduce(math.ceil(math.sqrt(image.width * image.height / WORKING_PIXELS)))
    return np.ascontiguousarray(np.asarray(image)[:, :, ::-1])


def _by_direction(scan: "ScannedPage") -> list[tuple[float, list["ScannedLine"]]]:
    """The lines that were read, in groups that are laid out apart, each with its angle.

    A level title over vertical text, or over a table on its side, belongs to none of its rows.
    """
    from builder.knowledge.scans.regions import deviation

    level = []
    others = []
    for line in scan.lines:
        is_level = abs(deviation(line.region.angle, 0, 360)) < 45
        if line.text.strip() and is_level and line.region.is_along(scan.angle + 90):
            level.append(line)
        elif line.text.strip():
            others.append(line)
    groups = [(deviation(scan.angle, 0, 90), level), (scan.angle, others)]
    return [(angle, group) for angle, group in groups if group]


def _laid_out(lines: list["ScannedLine"], angle: float, scan: "ScannedPage") -> str:
    """The text of lines that run at one angle. Rules and symbols go with most of the page's."""
    if scan.sheet is None or angle != scan.angle:
        return scanned.text([_upright(line, angle) for line in lines], Drawing(), [])
    placed = [Inset(scan.sheet.box(line.region), line.text) for line in lines]
    return scanned.text(placed + scan.symbols, scan.drawing, scan.entries)


def _drawn_box(line: "ScannedLine", pixels: "Pixels") -> BoundingBox:
    """A line's place on the page as it was given, which is how a citation shows it."""
    corners = (line.region.corners() / pixels.shape[1::-1]).clip(0, 1).round(4)
    return BoundingBox(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())


def _upright(line: "ScannedLine", angle: float) -> Inset:
    """A line that runs at this angle, as it stands once the page is turned upright and level."""
    from builder.knowledge.scans.regions import rotate

    # A slope of its own would make a long line as high as two rows.
    corners = rotate(line.region.snapped(angle).corners(), -angle)
    return Inset(Box(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()), line.text)
