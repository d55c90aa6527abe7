"""The editor's list of files, and the ways to add to it."""

import re
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from builder.accounts.requests import UserRequest, error_response
from builder.gpts import editions
from builder.gpts.models import GPT
from builder.gpts.views.access import editable
from builder.knowledge import identity, web
from builder.knowledge.embedding import vectors
from builder.knowledge.forms import PastedTextForm, WebPageForm
from builder.knowledge.models import Content, Document
from builder.knowledge.problems import UnreadableFile, explain
from builder.knowledge.search import search
from builder.knowledge.tasks import read_files
from builder.lib import jobs, outbound, text

SHOWN = 100
CHANGED = {"HX-Trigger": "close-dialog, indexing"}


def listing(gpt: GPT, name: str = "") -> dict[str, Any]:
    chosen = Document.objects.filter(pk__in=gpt.spec.knowledge)
    counts = chosen.aggregate(
        all=Count("pk"),
        reading=Count("content__due_at"),
        failed=Count("pk", filter=Q(content__status=Content.Status.FAILED)),
    )
    # In a long list, those that need a look come first.
    order = ["ready", "-created_at"] if counts["all"] > SHOWN else ["created_at"]
    found = chosen.filter(name__icontains=name).select_related("content", "replaces")
    shown = list(
        found.alias(ready=Q(content__status=Content.Status.READY)).order_by(*order)[:SHOWN]
    )
    progress = vectors.progress(Content.objects.filter(pk__in=chosen.values("content")))
    return {
        "gpt": gpt,
        "documents": shown,
        "with_stand_in": {d.pk for d in shown if editions.has_stand_in(gpt.spec, d)},
        "namesakes": identity.namesakes([d for d in shown if not d.content.failed]),
        "counts": counts,
        "progress": progress,
        "busy": counts["reading"] or progress.working,
    }


def files(request: UserRequest, pk: str) -> HttpResponse:
    context = listing(editable(request, pk), text.storable(request.GET.get("file", "")).strip())
    return render(request, "knowledge/files.html", context | {"changed": True})


@require_POST
def upload(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    if not (file := request.FILES.get("file")):
        return error_response(_("Choose a file."))
    try:
        document = Document.objects.add(gpt.owner, file.name or "", file)
    except UnreadableFile as error:
        return error_response(explain(error.problem, error.detail))
    return _attach(gpt, document, replace="beside" not in request.POST)


def web_page(request: UserRequest, pk: str) -> HttpResponse:
    gpt, form = editable(request, pk), WebPageForm(request.POST or None)
    if not form.is_valid():
        return _dialog(request, form, _("Add a web page"))
    try:
        return _attach(gpt, web.add(gpt.owner, form.cleaned_data["url"], request.user))
    except outbound.RequestFailed as error:
        return error_response(str(error))
    except UnreadableFile as error:
        return error_response(explain(error.problem, error.detail))


def pasted_text(request: UserRequest, pk: str) -> HttpResponse:
    gpt, form = editable(request, pk), PastedTextForm(request.POST or None)
    if not form.is_valid():
        return _dialog(request, form, _("Paste text"))
    name = re.sub(r"[/\\]", "-", form.cleaned_data["title"]).removesuffix(".md") + ".md"
    file = ContentFile(form.cleaned_data["text"].encode())
    return _attach(gpt, Document.objects.add(gpt.owner, name, file, "utf-8"))


@require_POST
def remove(request: UserRequest, pk: str, document: str) -> HttpResponse:
    editions.remove(editable(request, pk), document)
    return HttpResponse(status=204, headers=CHANGED)


@require_POST
def keep_both(request: UserRequest, pk: str, document: str) -> HttpResponse:
    try:
        editions.keep_both(editable(request, pk), document)
    except ValidationError as error:
        return trigger_client_event(error_response(error.messages[0], 409), "indexing")
    return HttpResponse(status=204, headers=CHANGED)


@require_POST
def mark(request: UserRequest, pk: str, document: str) -> HttpResponse:
    """Gives a file to the interpreter, or takes it back."""
    with editable(request, pk).editing() as spec:
        marked = set(spec.interpreter_files) - {document} | (
            {document} if "on" in request.POST else set()
        )
        spec.interpreter_files = [other for other in spec.knowledge if other in marked]
    return HttpResponse(status=204, headers={"HX-Trigger": "indexing"})


def try_search(request: UserRequest, pk: str) -> HttpResponse:
    gpt, query = editable(request, pk), text.storable(request.GET.get("query", "")).strip()
    hits = search(gpt.spec.knowledge, query)
    context = {"gpt": gpt, "query": query, "hits": hits}
    return render(request, "knowledge/hits.html", context)


def _dialog(request: UserRequest, form: WebPageForm | PastedTextForm, title: str) -> HttpResponse:
    return render(request, "knowledge/add.html", {"form": form, "title": title})


def _attach(gpt: GPT, document: Document, replace: bool = True) -> HttpResponse:
    try:
        editions.add(gpt, document, replace)
    except ValidationError as error:
        return error_response(error.messages[0])
    finally:
        jobs.send(read_files)
    response = HttpResponse(status=204, headers=CHANGED)
    if document.replaces_id:
        response["X-New-Edition"] = document.pk
    return response
