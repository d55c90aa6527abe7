"""A document as a download, and its pages as pictures."""

import base64
import threading
from contextlib import closing
from itertools import islice

from django.http import FileResponse, Http404, HttpResponse

from builder.knowledge.models import Content, Document, Passage
from builder.lib import database, storage
from builder.lib.child_process import ChildProcess

SECONDS = 30

_drawing = threading.Semaphore(2)


def download(document: Document) -> FileResponse:
    # Never shown in place: a web page among the files must not run on our origin.
    return FileResponse(
        document.content.file.open("rb"),
        as_attachment=True,
        filename=document.name,
        content_type="application/octet-stream",
    )


def page(content: Content, number: int | None, passage_id: int | None = None) -> HttpResponse:
    if not (content.can_be_drawn and number and number <= content.pages):
        raise Http404
    marked = content.passages.filter(pk=passage_id or 0).first() or Passage()
    order = {"kind": content.kind, "page": number, "text": marked.text, "boxes": marked.boxes}
    database.release()
    with (
        _drawing,
        storage.on_disk(content.file.name or "") as path,
        closing(
            ChildProcess("builder.knowledge.render_process", order | {"path": str(path)})
        ) as child,
    ):
        if not (reply := next(filter(None, islice(child, SECONDS)), None)):
            raise Http404
    return HttpResponse(base64.b64decode(reply["picture"]), content_type="image/webp")
