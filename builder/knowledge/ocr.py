"""Reads the text in a picture. The models come inside the rapidocr package."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from builder.knowledge.parts import BoundingBox, DocumentPart

FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF"]
MAX_SIDE_PIXELS = 2000
# A page or a slide with less text than this may have the rest in its pictures.
LITTLE_TEXT = 100


@dataclass(frozen=True)
class TextLine:
    text: str
    box: BoundingBox

    @property
    def middle(self) -> float:
        return (self.box[1] + self.box[3]) / 2


def read(image: Image.Image) -> DocumentPart:
    image = flatten(image)
    # A long screenshot would be shrunk past reading, so it is read a screenful at a time.
    tall = image.height > max(3 * image.width, MAX_SIDE_PIXELS)
    step = max(image.width, MAX_SIDE_PIXELS // 2) if tall else image.height
    lines = [line for top in range(0, image.height, step) for line in _lines(image, top, step)]
    rows = [row for column in _columns(lines) for row in _rows(column)]
    text = "\n".join(" ".join(line.text for line in row) for row in rows)
    return DocumentPart(
        text, scanned=True, seen=[(line.text, line.box) for row in rows for line in row]
    )


def flatten(image: Image.Image) -> Image.Image:
    """Upright, in 8-bit colour, and on white where it is transparent."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


def _lines(image: Image.Image, top: int, step: int) -> list[TextLine]:
    """The lines whose middle is in this band. Its margins keep them whole."""
    start = max(top - step // 8, 0)
    band = image.crop((0, start, image.width, min(top + step + step // 8, image.height)))
    darkest, lightest = np.percentile(np.asarray(band.convert("L"))[::2, ::2], [0, 100])
    if min(band.size) < 8 or lightest - darkest < 16 or not (found := _engine()(band)).txts:
        return []
    lines = []
    for corners, text, score in zip(found.boxes, found.txts, found.scores, strict=True):
        points = (corners + np.array([0, start])) / image.size
        left, upper, right, lower = (round(float(n), 4) for n in (*points.min(0), *points.max(0)))
        line = TextLine(text, (left, upper, right, lower))
        # Shapes in a photograph are often taken for a character or two.
        if top <= line.middle * image.height < top + step and (len(text) > 2 or score > 0.9):
            lines.append(line)
    return lines


def _columns(lines: list[TextLine]) -> list[list[TextLine]]:
    """On a page of two columns: left before right, between the lines that span both."""
    left = [line for line in lines if line.box[2] < 0.52]
    right = [line for line in lines if line.box[0] > 0.48]
    long = [sum(line.box[2] - line.box[0] > 0.3 for line in side) for side in (left, right)]
    if min(long) < max(5, len(lines) / 5):
        return [lines]
    columns: list[list[TextLine]] = [[], []]
    for line in sorted(lines, key=lambda line: line.middle):
        if line in left or line in right:
            columns[-2 if line in left else -1].append(line)
        else:
            columns += [[line], [], []]
    return columns


def _rows(lines: list[TextLine]) -> list[list[TextLine]]:
    rows: list[list[TextLine]] = []
    for line in sorted(lines, key=lambda line: line.middle):
        if rows and line.middle < rows[-1][0].box[3] and line.box[1] < rows[-1][0].middle:
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.box[0]) for row in rows]


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error", "Global.max_side_len": MAX_SIDE_PIXELS})
