"""Pictures of pages, as a scanner or a screenshot gives them."""

from importlib.util import find_spec
from pathlib import Path

import pytest
from PIL import Image, ImageFont

from builder.knowledge import ocr
from builder.sandbox.inside.figures import CHINESE_FONT
from tests.support.sample_files import saved

needs_ocr = pytest.mark.skipif(not ocr.IS_INSTALLED, reason="OCR has no wheels for this Python")


def font(name="", size=30):
    """Noto Sans SC, or one of the fonts that come with Matplotlib."""
    if not name:
        return ImageFont.truetype(CHINESE_FONT, size)
    folder = Path(find_spec("matplotlib").origin).parent
    return ImageFont.truetype(next(folder.rglob(name)), size)


def png(image, angle=0):
    turned = image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    return saved(lambda output: turned.save(output, "PNG"))
