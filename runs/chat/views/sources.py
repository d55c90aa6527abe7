"""The side panel that a citation opens."""

from django.contrib.auth.decorators import login_not_required
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from builder.knowledge import responses
from builder.knowledge.models import Document
from runs.chat import visitors
from runs.engine import visibility
from runs.engine.models import Conversation, Source


@login_not_required
def panel(request: HttpRequest, pk: int) -> HttpResponse:
    source = _find(request, pk)
    if not visibility.may_read(source):
        raise Http404
    document = source.document if visibility.may_open(source) else None
    return render(request, "chat/source.html", {"source": source, "document": document})


@login_not_required
def page(request: HttpRequest, pk: int) -> HttpResponse:
    source = _find(request, pk)
    return responses.page(_document(source).content, source.page, source.passage)


@login_not_required
def download(request: HttpRequest, pk: int) -> FileResponse:
    return responses.download(_document(_find(request, pk)))


def _find(request: HttpRequest, pk: int) -> Source:
    visible = Conversation.objects.visible_to(visitors.actor(request))
    sources = Source.objects.filter(step__run__conversation__in=visible).exclude(number=None)
    return get_object_or_404(sources, pk=pk)


def _document(source: Source) -> Document:
    if not (source.document and visibility.may_open(source)):
        raise Http404
    return source.document
