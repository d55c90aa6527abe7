from collections.abc import Iterator
from dataclasses import replace

from PIL import Image

from builder.knowledge import ocr
from builder.knowledge.formats import MAX_PAGES
from builder.knowledge.parts import DocumentPart, File
from builder.knowledge.problems import UnreadableFile

MAX_MEGAPIXELS = 150


def read(file: File) -> Iterator[DocumentPart]:
    Image.MAX_IMAGE_PIXELS = None
    with Image.open(file.path, formats=ocr.FORMATS) as image:
        # The frames of a TIFF are the pages of a scan; those of other formats, an animation.
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        if count > MAX_PAGES:
            raise UnreadableFile("too_many_pages", f"{MAX_PAGES:,}")
        for index in range(count):
            image.seek(index)
            if image.width * image.height > MAX_MEGAPIXELS * 10**6:
                raise UnreadableFile("too_many_pixels", MAX_MEGAPIXELS)
            yield replace(ocr.read(image), done=(index + 1) / count, page=index + 1)
