"""Reads the text in a picture. The models come inside the rapidocr package."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from builder.knowledge.parts import BoundingBox, DocumentPart, TextLine

FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF"]
MAX_SIDE_PIXELS = 2000
# A page or a slide with less text than this may have the rest in its pictures.
LITTLE_TEXT = 100


def read(image: Image.Image) -> DocumentPart:
    """A picture's text in reading order, with the place of each line."""
    image = flatten(image)
    band_height = image.height
    # A long screenshot would be shrunk past reading, so it is read a screenful at a time.
    if image.height > max(3 * image.width, MAX_SIDE_PIXELS):
        band_height = max(image.width, MAX_SIDE_PIXELS // 2)
    lines = []
    for top in range(0, image.height, band_height):
        lines += _read_band(image, top, band_height)
    rows = [row for column in _columns(lines) for row in _rows(column)]
    text = "\n".join(" ".join(line.text for line in row) for row in rows)
    return DocumentPart(text, scanned=True, ocr_lines=[line for row in rows for line in row])


def flatten(image: Image.Image) -> Image.Image:
    """A picture upright, in 8-bit colour, and on white where it is transparent."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


def _read_band(image: Image.Image, top: int, height: int) -> list[TextLine]:
    """The lines whose middle is in a band of the picture. A margin keeps them whole."""
    margin = height // 8
    crop_top = max(top - margin, 0)
    band = image.crop((0, crop_top, image.width, min(top + height + margin, image.height)))
    darkest, lightest = np.percentile(np.asarray(band.convert("L"))[::2, ::2], [0, 100])
    if min(band.size) < 8 or lightest - darkest < 16:
        return []
    result = _engine()(band)
    if not result.txts:
        return []
    lines = []
    for corners, text, score in zip(result.boxes, result.txts, result.scores, strict=True):
        # Shapes in a photograph are often taken for a character or two.
        is_text = len(text) > 2 or score > 0.9
        points = (corners + np.array([0, crop_top])) / image.size
        edges = [round(float(edge), 4) for edge in (*points.min(axis=0), *points.max(axis=0))]
        line = TextLine(text, BoundingBox(*edges))
        if is_text and top <= line.middle * image.height < top + height:
            lines.append(line)
    return lines


def _columns(lines: list[TextLine]) -> list[list[TextLine]]:
    """The lines by column. Of two, left comes before right, between the lines that span both."""
    left_lines = [line for line in lines if line.box.right < 0.52]
    right_lines = [line for line in lines if line.box.left > 0.48]
    if min(_count_long(left_lines), _count_long(right_lines)) < max(5, len(lines) / 5):
        return [lines]
    columns = []
    left: list[TextLine] = []
    right: list[TextLine] = []
    for line in sorted(lines, key=lambda line: line.middle):
        if line in left_lines:
            left.append(line)
        elif line in right_lines:
            right.append(line)
        else:
            columns += [left, right, [line]]
            left = []
            right = []
    return [*columns, left, right]


def _count_long(lines: list[TextLine]) -> int:
    return sum(line.box.right - line.box.left > 0.3 for line in lines)


def _rows(lines: list[TextLine]) -> list[list[TextLine]]:
    """The lines grouped by their height on the page, with each row from left to right."""
    rows: list[list[TextLine]] = []
    for line in sorted(lines, key=lambda line: line.middle):
        if rows and _are_level(rows[-1][0], line):
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.box.left) for row in rows]


def _are_level(upper: TextLine, lower: TextLine) -> bool:
    return lower.middle < upper.box.bottom and lower.box.top < upper.middle


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error", "Global.max_side_len": MAX_SIDE_PIXELS})
