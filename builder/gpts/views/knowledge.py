"""The editor's list of files."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from builder import jobs
from builder.accounts.requests import UserRequest, refusal
from builder.gpts import cleanup
from builder.gpts.models import GPT
from builder.gpts.spec import MOST_DOCUMENTS
from builder.gpts.views.access import editable
from builder.knowledge.models import Document
from builder.knowledge.problems import Unreadable, explain
from builder.knowledge.tasks import read_files


def listing(gpt: GPT) -> dict[str, Any]:
    chosen = Document.objects.filter(pk__in=gpt.spec.knowledge)
    documents = list(chosen.select_related("content").order_by("created_at"))
    return {"gpt": gpt, "documents": documents, "busy": any(d.content.pending for d in documents)}


def files(request: UserRequest, pk: str) -> HttpResponse:
    return render(request, "gpts/files.html", listing(editable(request, pk)) | {"changed": True})


@require_POST
def upload(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    if not (file := request.FILES.get("file")):
        return refusal(_("Choose a file."))
    try:
        document = Document.objects.add(request.user, file.name or "", file)
    except Unreadable as error:
        return refusal(explain(error.problem, error.detail))
    with gpt.editing() as spec:
        twins = Document.objects.filter(content=document.content, pk__in=spec.knowledge)
        twin, full = twins.first(), len(spec.knowledge) >= MOST_DOCUMENTS
        if not (twin or full):
            spec.knowledge.append(document.pk)
    jobs.send(read_files)
    if twin or full:
        cleanup.release(gpt, [document.pk])
    if twin and twin.name != document.name:
        return refusal(_("The same file is here already, as %(name)s.") % {"name": twin.name})
    if full:
        return refusal(_("A GPT holds at most 10,000 files."))
    return HttpResponse(status=204)


@require_POST
def remove(request: UserRequest, pk: str, document: str) -> HttpResponse:
    gpt = editable(request, pk)
    with gpt.editing() as spec:
        removed = {document} & set(spec.knowledge)
        spec.knowledge = [other for other in spec.knowledge if other != document]
    cleanup.release(gpt, removed)
    return files(request, pk)
