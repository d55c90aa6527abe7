"""A document as a download, and its pages as pictures."""

from django.http import FileResponse, Http404, HttpResponse

from builder.knowledge import identity, page_pictures
from builder.knowledge.models import Content, Document, Passage
from builder.knowledge.search_terms import terms
from builder.lib import storage


def download(document: Document) -> FileResponse:
    # Never shown in place: a web page among the files must not run on our origin.
    return FileResponse(
        storage.open_or_404(document.content.file.name),
        as_attachment=True,
        filename=identity.download_name(document),
        content_type="application/octet-stream",
    )


def cited_passage(content: Content, pk: int, number: int | None, text: str) -> Passage:
    """What to mark on a page for a citation, whose passage may be of an earlier reading."""
    on_page = list(content.passages.filter(page=number)) if number else []
    for passage in on_page:
        if passage.pk == pk:
            return passage
    # On a scan, only a passage knows where its lines are.
    cited_terms = set(terms(text))
    shared = {each: len(cited_terms.intersection(each.terms.split())) for each in on_page}
    closest = max(shared, key=shared.__getitem__, default=None)
    if closest and shared[closest] > len(cited_terms) / 2:
        return Passage(text=text, boxes=closest.boxes)
    return Passage(text=text)


def page(content: Content, number: int | None, marked: Passage | None = None) -> HttpResponse:
    """A page of a PDF or a scan as a picture, with a passage marked on it."""
    picture = page_pictures.draw(content, number, marked)
    if not picture:
        raise Http404
    return HttpResponse(picture, content_type="image/webp")
