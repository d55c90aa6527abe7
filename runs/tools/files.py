"""The bytes of a conversation's files."""

from django.core.files import File
from PIL import Image

from builder.lib import storage
from builder.lib.ids import new_id
from builder.lib.text import storable
from runs.tools.base import StoredFile


def store(name: str, file: "File[bytes]") -> StoredFile:
    picture = picture_type(file)
    path = storage.save(f"conversations/{new_id('')}", file)
    return StoredFile(name=storable(name)[-255:], file=path, size=file.size, picture=picture)


def picture_type(file: "File[bytes]") -> str:
    """Its media type, if it is a picture that a page can safely show."""
    try:
        kind = Image.open(file, formats=["PNG", "JPEG", "WEBP", "GIF"]).format or ""
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return ""
    finally:
        file.seek(0)
    return f"image/{kind.lower().replace('mpo', 'jpeg')}"
