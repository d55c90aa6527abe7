"""The editor's list of files, and the ways to add to it."""

import re
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from builder.accounts.models import Asker
from builder.accounts.requests import UserRequest, error_response
from builder.gpts import drafts, editions, file_list, searchable
from builder.gpts.models import GPT
from builder.gpts.views.access import editable
from builder.knowledge import web
from builder.knowledge.forms import PastedTextForm, WebPageForm
from builder.knowledge.models import Collection, Document, Member
from builder.knowledge.problems import UnreadableFile, explain
from builder.knowledge.tasks import read_files
from builder.lib import jobs, outbound, text


def list_context(gpt: GPT, name_filter: str = "") -> dict[str, Any]:
    """The context of `knowledge/files.html`."""
    listed = file_list.of_draft(gpt.spec, name_filter)
    return {
        "gpt": gpt,
        "documents": listed.documents,
        "with_stand_in": listed.with_stand_in,
        "namesakes": listed.namesakes,
        "has_published_files": editions.has_published_files(gpt),
        "counts": listed.counts,
        "progress": listed.progress,
        "busy": listed.is_busy,
        "polls_slowly": listed.polls_slowly,
    }


def files_changed() -> HttpResponse:
    """The response that closes the dialog, and has the page load its list of files again."""
    return HttpResponse(status=204, headers={"HX-Trigger": "close-dialog, indexing"})


def files(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    name_filter = text.storable(request.GET.get("file", "")).strip()
    context = list_context(gpt, name_filter) | {"changed": True}
    return render(request, "knowledge/files.html", context)


def unready(request: UserRequest, pk: str) -> HttpResponse:
    """The files that Publish is asking about, as they are now."""
    context = {"unready": file_list.unready(editable(request, pk), request.user)}
    return render(request, "knowledge/unready_list.html", context)


@require_POST
def upload(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    file = request.FILES.get("file")
    if not file:
        return error_response(_("Choose a file."))
    try:
        document = Document.objects.add(gpt.owner, file.name or "", file)
    except UnreadableFile as error:
        return error_response(explain(error.problem, error.detail))
    return _add_to_draft(gpt, document, replace="beside" not in request.POST)


def web_page(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    form = WebPageForm(request.POST or None)
    if not form.is_valid():
        return _dialog(request, form, _("Add a web page"))
    try:
        document = web.add(gpt.owner, form.cleaned_data["url"], request.user)
    except outbound.RequestFailed as error:
        return error_response(str(error))
    except UnreadableFile as error:
        return error_response(explain(error.problem, error.detail))
    return _add_to_draft(gpt, document)


def pasted_text(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    form = PastedTextForm(request.POST or None)
    if not form.is_valid():
        return _dialog(request, form, _("Paste text"))
    file = ContentFile(form.cleaned_data["text"].encode())
    document = Document.objects.add(
        gpt.owner, _file_name(form.cleaned_data["title"]), file, "utf-8"
    )
    return _add_to_draft(gpt, document)


@require_POST
def remove(request: UserRequest, pk: str, document: str) -> HttpResponse:
    editions.remove(editable(request, pk), document)
    return files_changed()


@require_POST
def keep_both(request: UserRequest, pk: str, document: str) -> HttpResponse:
    try:
        editions.keep_both(editable(request, pk), document)
    except ValidationError as error:
        return trigger_client_event(error_response(error.messages[0], 409), "indexing")
    return files_changed()


@require_POST
def mark(request: UserRequest, pk: str, document: str) -> HttpResponse:
    """The checkbox that gives a file to the code interpreter."""
    drafts.set_interpreter_file(editable(request, pk), document, is_on="on" in request.POST)
    return _tick_saved()


@require_POST
def mark_table(request: UserRequest, pk: str, document: str) -> HttpResponse:
    """The checkbox that lets everyone have a spreadsheet queried."""
    drafts.set_table_file(editable(request, pk), document, is_on="on" in request.POST)
    return _tick_saved()


def try_search(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    query = text.storable(request.GET.get("query", "")).strip()
    hits = searchable.hits(gpt.spec, gpt.owner_id, Asker(request.user.pk), query)
    is_relevant = any(hit.is_relevant for hit in hits)
    context = {"gpt": gpt, "query": query, "hits": hits, "is_relevant": is_relevant}
    context["closed_ids"] = _closed_to(request, gpt, [hit.document.pk for hit in hits])
    return render(request, "knowledge/hits.html", context)


def _closed_to(request: UserRequest, gpt: GPT, document_ids: list[str]) -> set[str]:
    """Those of the documents that are only in collections which this editor may not use."""
    members = Member.objects.filter(document__in=document_ids, collection__in=gpt.spec.stores)
    usable = members.filter(collection__in=Collection.objects.usable_by(request.user))
    closed = members.exclude(document__in=usable.values("document"))
    return set(closed.values_list("document", flat=True))


def _tick_saved() -> HttpResponse:
    """The response that has the page show a checkbox as it is stored."""
    # A newer list may have replaced the checkbox, and an event on that would reach nothing.
    return trigger_client_event(HttpResponse(status=204), "indexing", {"target": "body"})


def _dialog(request: UserRequest, form: WebPageForm | PastedTextForm, title: str) -> HttpResponse:
    return render(request, "knowledge/add.html", {"form": form, "title": title})


def _file_name(title: str) -> str:
    """The name of the Markdown file that pasted text becomes."""
    return re.sub(r"[/\\]", "-", title).removesuffix(".md") + ".md"


def _add_to_draft(gpt: GPT, document: Document, replace: bool = True) -> HttpResponse:
    try:
        added = editions.add(gpt, document, replace)
    except ValidationError as error:
        return error_response(error.messages[0])
    finally:
        jobs.send_on_commit(read_files)
    response = files_changed()
    response["X-Document"] = added
    if document.replaces_id:
        response["X-New-Edition"] = document.pk
    return response
