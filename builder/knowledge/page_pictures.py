"""Has a page of a PDF or a scan drawn, for a person or for a model."""

import base64
import threading
from contextlib import closing
from io import BytesIO
from itertools import islice

from PIL import Image

from builder.knowledge.models import Content, Passage
from builder.lib import database, storage
from builder.lib.child_process import ChildMessage, ChildProcess

RENDER_SECONDS = 30
# Models shrink larger pictures anyway.
MODEL_SIDE_PIXELS = 1568

_render_slots = threading.Semaphore(2)


def draw(content: Content, number: int | None, marked: Passage | None = None) -> bytes | None:
    """A page as WebP, with a passage marked on it. None if there is no such page to draw."""
    if not content.can_be_drawn or not number or number > content.pages:
        return None
    marked = marked or Passage()
    order = {"kind": content.kind, "page": number, "text": marked.text, "boxes": marked.boxes}
    database.release_connection()
    try:
        with _render_slots, storage.local_path(content.file.name or "") as path:
            return _render(order | {"path": str(path)})
    except FileNotFoundError:
        return None


def for_model(content: Content, number: int) -> str:
    """A page as a data URL, or else empty. It is a JPEG, as not every model server reads WebP."""
    picture = draw(content, number)
    if not picture:
        return ""
    image = Image.open(BytesIO(picture), formats=["WEBP"]).convert("RGB")
    image.thumbnail((MODEL_SIDE_PIXELS, MODEL_SIDE_PIXELS))
    jpeg = BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


def _render(order: ChildMessage) -> bytes | None:
    with closing(ChildProcess("builder.knowledge.render_process", order)) as child:
        # Each second of silence gives an empty message.
        for message in islice(child, RENDER_SECONDS):
            if message:
                return base64.b64decode(message["picture"])
    return None
