"""A file of a GPT or a collection: what was read from it, and what can be done with it."""

from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import retarget

from builder.accounts.requests import UserRequest, error_response
from builder.gpts import cleanup, editions
from builder.gpts.views.access import (
    editable,
    editable_document,
    may_edit_document,
    readable_document,
)
from builder.gpts.views.knowledge import files_changed
from builder.knowledge import formats, responses, text_blocks
from builder.knowledge.models import Content, Document, Rereading
from builder.knowledge.tasks import read_files
from builder.lib import jobs


def extracted(request: UserRequest, pk: str) -> HttpResponse:
    """A file's text, a page at a time. POST reads the file again in another encoding."""
    document = readable_document(request, pk)
    content = document.content
    if request.method == "POST":
        editable_document(request, pk)
        encoding = request.POST.get("encoding", "")
        if encoding and encoding not in formats.ENCODINGS:
            return error_response(_("Choose one of the encodings in the list."))
        content.read_again(encoding)
        jobs.send_on_commit(read_files)
    page = _page_number(request.GET.get("page", ""), content.last_page)
    stage = _stage(content)
    context = {"document": document, "content": content, "page": page, "stage": stage}
    shown_stage = request.GET.get("stage")
    if shown_stage == stage:
        return render(request, "knowledge/panel_state.html", context)
    is_owner = content.owner_id == request.user.pk
    context |= {
        "groups": text_blocks.groups(content.on_pages(page, page).defer("terms")),
        "shows_page": content.can_be_drawn and content.passage_count > 0,
        "encodings": formats.ENCODINGS,
        "can_edit": may_edit_document(request, document),
        "holders": cleanup.gpts_using(content) if is_owner else None,
    }
    response = render(request, "knowledge/extracted.html", context)
    if request.method == "POST":
        response["HX-Trigger"] = "indexing"
    if shown_stage:
        retarget(response, "closest .side")
    return response


def _stage(content: Content) -> str:
    """Which reading is under way, if any. An open panel is drawn again when that changes."""
    if content.pending:
        return "reading"
    if Rereading.objects.pending().filter(content=content).exists():
        return "rereading"
    return ""


def page_picture(request: UserRequest, pk: str) -> HttpResponse:
    content = readable_document(request, pk).content
    return responses.page(content, _page_number(request.GET.get("number", ""), content.pages))


def download(request: UserRequest, pk: str) -> FileResponse:
    return responses.download(readable_document(request, pk))


@require_POST
def delete_for_good(request: UserRequest, pk: str) -> HttpResponse:
    document = get_object_or_404(Document, pk=pk, content__owner=request.user)
    cleanup.delete_for_good(document.content)
    return files_changed()


def earlier(request: UserRequest, pk: str) -> HttpResponse:
    """The list of a GPT's files that are no longer in its draft."""
    documents = editions.earlier_files(editable(request, pk))
    return render(request, "knowledge/earlier.html", {"documents": documents})


def _page_number(text: str, last_page: int) -> int:
    """The page that is nearest to the one asked for."""
    if not text.isdecimal():
        return 1
    # `int` refuses thousands of digits.
    return max(1, min(int(text[:9]), last_page))
