"""A child process that draws one page of a PDF or a scan, with a passage marked."""

import base64
from collections.abc import Iterator
from difflib import SequenceMatcher
from io import BytesIO
from typing import Any

import pypdfium2
from PIL import Image, ImageChops, ImageDraw

from builder.knowledge import formats, ocr
from builder.knowledge.normalize import skeleton
from builder.knowledge.parts import BoundingBox
from builder.knowledge.readers import pdf
from builder.lib import child_process

MAX_SIDE_PIXELS = 1600
MARKER = (255, 236, 130)


def draw(path: str, kind: str, page: int, text: str, boxes: list[BoundingBox]) -> bytes:
    if kind == "pdf":
        source = pypdfium2.PdfDocument(path)[page - 1]
        image = pdf.draw(source, MAX_SIDE_PIXELS).convert("RGB")
        boxes = boxes or list(_find(source, text))
    else:
        Image.MAX_IMAGE_PIXELS = None
        frames = Image.open(path, formats=ocr.FORMATS)
        frames.seek(page - 1)
        image = ocr.flatten(frames)
        image.thumbnail((MAX_SIDE_PIXELS, 10 * MAX_SIDE_PIXELS))
    marks = Image.new("RGB", image.size, "white")
    for box in boxes:
        left, top, right, bottom = (n * size for n, size in zip(box, image.size * 2, strict=True))
        ImageDraw.Draw(marks).rectangle((left - 3, top - 3, right + 3, bottom + 3), MARKER)
    ImageChops.multiply(image, marks).save(output := BytesIO(), "WEBP", quality=85, method=1)
    return output.getvalue()


def _find(page: Any, text: str) -> Iterator[BoundingBox]:
    layer, wanted = page.get_textpage(), skeleton(text)
    codes = (pypdfium2.raw.FPDFText_GetUnicode(layer, at) for at in range(layer.count_chars()))
    letters = [(at, c) for at, code in enumerate(codes) for c in skeleton(chr(min(code, 0x10FFFF)))]
    printed = "".join(letter for _, letter in letters)
    start = printed.find(wanted)
    end = start + len(wanted)
    if start < 0:
        blocks = SequenceMatcher(None, printed, wanted, autojunk=False).get_matching_blocks()
        long = [block for block in blocks if block.size >= 12]
        start, end = (long[0].a, long[-1].a + long[-1].size) if long else (0, 0)
    if start == end:
        return
    first, last = letters[start][0], letters[end - 1][0]
    # Through this, the page's own rotation and crop apply.
    place = pypdfium2.PdfPosConv(page, (0, 0, 10_000, 10_000, 0))
    for number in range(layer.count_rects(first, last - first + 1)):
        left, bottom, right, top = layer.get_rect(number)
        xs, ys = zip(place.to_bitmap(left, top), place.to_bitmap(right, bottom), strict=True)
        yield min(xs) / 10_000, min(ys) / 10_000, max(xs) / 10_000, max(ys) / 10_000


def main() -> None:
    orders, send = child_process.begin()
    child_process.limit_memory(formats.MAX_GIGABYTES)
    send(picture=base64.b64encode(draw(**next(orders))).decode())


if __name__ == "__main__":
    main()
