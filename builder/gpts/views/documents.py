"""One of the owner's files: what was read from it, and what can be done with it."""

from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from builder.accounts.requests import UserRequest, error_response
from builder.gpts import cleanup, editions
from builder.gpts.models import GPT
from builder.gpts.views.access import editable
from builder.gpts.views.knowledge import CHANGED
from builder.knowledge import formats, responses
from builder.knowledge.models import Document
from builder.knowledge.tasks import read_files
from builder.lib import jobs


def extracted(request: UserRequest, pk: str) -> HttpResponse:
    """Its text, a page at a time. POST reads it again in another encoding."""
    document = _find(request, pk)
    content = document.content
    if request.method == "POST":
        if (encoding := request.POST.get("encoding", "")) not in ("", *formats.ENCODINGS):
            return error_response(_("Choose one of the encodings in the list."))
        content.read_again(encoding)
        jobs.send(read_files)
    asked = request.GET.get("page", "")
    page = max(min(int(asked[:9]) if asked.isdecimal() else 1, content.last_page), 1)
    context = {
        "document": document,
        "content": content,
        "page": page,
        "passages": content.on_pages(page, page) if content.passage_count else [],
        "encodings": formats.ENCODINGS,
        "holders": cleanup.holders(content) if content.owner_id == request.user.pk else None,
    }
    response = render(request, "knowledge/extracted.html", context)
    if request.method == "POST":
        response["HX-Trigger"] = "indexing"
    return response


def download(request: UserRequest, pk: str) -> FileResponse:
    return responses.download(_find(request, pk))


@require_POST
def delete_for_good(request: UserRequest, pk: str) -> HttpResponse:
    cleanup.delete_for_good(get_object_or_404(Document, pk=pk, content__owner=request.user).content)
    return HttpResponse(status=204, headers=CHANGED)


def earlier(request: UserRequest, pk: str) -> HttpResponse:
    """The files that only published versions still have, and the editions that were replaced."""
    gpt = editable(request, pk)
    ids = editions.published_in(gpt.versions.all())
    ids |= Document.objects.filter(content__owner=gpt.owner_id).before([*ids, *gpt.spec.knowledge])
    documents = Document.objects.in_bulk(ids - set(gpt.spec.knowledge)).values()
    context = {"documents": sorted(documents, key=lambda d: (d.name, d.created_at))}
    return render(request, "knowledge/earlier.html", context)


def _find(request: UserRequest, pk: str) -> Document:
    """One's own, or one in the draft of a GPT that one may edit."""
    document = get_object_or_404(Document, pk=pk)
    shared = GPT.objects.editable_by(request.user).filter(draft__knowledge__icontains=pk)
    if document.content.owner_id != request.user.pk and not shared.exists():
        raise Http404
    return document
