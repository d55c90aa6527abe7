"""Bringing a GPT in, taking it out, and copying it."""

from contextlib import ExitStack
from tempfile import TemporaryFile

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from builder.accounts.requests import UserRequest, error_response
from builder.gpts.models import GPT
from builder.gpts.transfer import duplicator, exporter, importer
from builder.gpts.transfer.forms import FORMS
from builder.gpts.views.access import editable
from builder.knowledge.tasks import read_files
from builder.lib import jobs


def bring(request: UserRequest) -> HttpResponse:
    """Makes a draft from one of `FORMS`. A refusal replaces nothing, so what was typed stays."""
    if request.method != "POST":
        sources = [(form(), form.title) for form in FORMS.values()]
        return render(request, "gpts/bring.html", {"sources": sources})
    source = request.POST.get("source", "")
    if source not in FORMS:
        return error_response(_("Reload the page, and try again."))
    form = FORMS[source](request.POST, request.FILES)
    if not form.is_valid():
        return error_response(" ".join(form.problems()))
    try:
        gpt, notes = form.bring(request.user)
    except ValidationError as error:
        return error_response(" ".join(error.messages))
    return _to_editor(request, gpt, notes)


@require_safe
def export(request: UserRequest, pk: str) -> HttpResponseBase:
    gpt = editable(request, pk)
    with ExitStack() as stack:
        file = stack.enter_context(TemporaryFile())
        try:
            exporter.export(gpt.spec, gpt.owner_id, file, request.user.pk)
        except ValidationError as error:
            return error_response(error.messages[0])
        # The response closes it.
        stack.pop_all()
    file.seek(0)
    name = exporter.file_name(f"{gpt.spec.name or _('Untitled GPT')}.gpt")
    return FileResponse(file, as_attachment=True, filename=name)


@require_POST
def duplicate(request: UserRequest, pk: str) -> HttpResponse:
    notes: list[str] = []
    try:
        copy = duplicator.duplicate(editable(request, pk), request.user, notes)
    except ValidationError as error:
        return error_response(error.messages[0])
    return _to_editor(request, copy, [*notes, *importer.still_needed(copy)])


def _to_editor(request: UserRequest, gpt: GPT, notes: list[str]) -> HttpResponse:
    jobs.send_on_commit(read_files)
    for note in notes:
        messages.info(request, note)
    path = reverse("editor", args=[gpt.pk])
    if request.headers.get("HX-Request"):
        return HttpResponseClientRedirect(path)
    return redirect(path)
