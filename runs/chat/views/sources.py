"""The side panel that a citation opens."""

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from builder.accounts.requests import embeddable
from builder.knowledge import responses
from builder.knowledge.models import Document, Member
from runs.chat import visitors
from runs.engine import visibility
from runs.engine.models import Attachment, Conversation, Source


@embeddable
def panel(request: HttpRequest, pk: int) -> HttpResponse:
    source = _find(request, pk)
    if not visibility.can_read_source(source):
        raise Http404
    document = source.document if visibility.can_open_file(source) else None
    context = {
        "source": source,
        "document": document,
        "query": _query_behind(source),
        "is_outdated": _has_left_its_collection(source),
    }
    return render(request, "chat/source.html", context)


@embeddable
def page(request: HttpRequest, pk: int) -> HttpResponse:
    source = _find(request, pk)
    content = _document(source).content
    if not source.passage:
        return responses.page(content, source.page)
    marked = responses.cited_passage(content, source.passage, source.page, source.matched_text)
    return responses.page(content, source.page, marked)


@embeddable
def download(request: HttpRequest, pk: int) -> FileResponse:
    return responses.download(_document(_find(request, pk)))


def _find(request: HttpRequest, pk: int) -> Source:
    visible = Conversation.objects.visible_to(visitors.actor(request))
    sources = Source.objects.filter(step__run__conversation__in=visible).exclude(number=None)
    return get_object_or_404(sources, pk=pk)


def _query_behind(source: Source) -> str:
    """The query that gave this source, if one did."""
    if not source.is_query_result:
        return ""
    return str((source.step.arguments or {}).get("sql", ""))


def _has_left_its_collection(source: Source) -> bool:
    """Whether the source is of a collection's file or page that has been replaced or removed."""
    document = source.document
    if not document:
        return False
    equal = Member.objects.filter(document__content=document.content_id)
    if document.collection_id:
        return not equal.filter(collection=document.collection_id).exists()
    # A file of the API does not record its collection. It had one, if it came in no other way.
    if not document.purpose or Attachment.objects.filter(document=document).exists():
        return False
    spec = (source.step.version or source.step.run).spec
    if not spec.stores or document.pk in (*spec.knowledge, *spec.uploads):
        return False
    return not equal.filter(collection__in=[*spec.stores, *spec.requested_stores]).exists()


def _document(source: Source) -> Document:
    if not (source.document and visibility.can_open_file(source)):
        raise Http404
    return source.document
