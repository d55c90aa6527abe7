"""A GPT's picture. It is encoded anew, so nothing else in the upload is ever served."""

from io import BytesIO
from typing import IO

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils.translation import gettext as _
from PIL import Image, ImageOps

from builder.lib import storage
from builder.lib.ids import new_id

PREFIX = "picture_"
# In pixels.
SIDE = 256
MAX_PIXELS = 64_000_000


def store(file: IO[bytes]) -> str:
    """Stores an upload as a square picture, and returns its name. Raises ValidationError."""
    output = BytesIO()
    try:
        image = Image.open(file, formats=["PNG", "JPEG", "WEBP", "GIF", "BMP"])
        # Has a large JPEG decoded at a smaller size.
        image.draft(None, (2 * SIDE, 2 * SIDE))
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        upright = ImageOps.exif_transpose(image).convert("RGBA")
        ImageOps.fit(upright, (SIDE, SIDE)).save(output, "WEBP", quality=90)
    except Image.DecompressionBombError:
        raise ValidationError(_("That picture is over the limit of 64 megapixels.")) from None
    except (OSError, ValueError, SyntaxError):
        raise ValidationError(_("That is not a picture. Use PNG, JPEG, WebP or GIF.")) from None
    name = new_id(PREFIX)
    storage.save(path(name), ContentFile(output.getvalue()))
    return name


def delete(name: str) -> None:
    default_storage.delete(path(name))


def path(name: str) -> str:
    """Where the storage keeps a picture."""
    return f"pictures/{name}.webp"
