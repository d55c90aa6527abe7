"""The editor's list of collections, and the dialog that attaches more."""

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from builder.accounts.requests import UserRequest, error_response
from builder.gpts import attached
from builder.gpts.views.access import editable
from builder.gpts.views.knowledge import files_changed


def listing(request: UserRequest, pk: str) -> HttpResponse:
    """The list, unless the page has it as it is: the sites in it keep themselves current."""
    gpt = editable(request, pk)
    collections = attached.of_draft(gpt, request.user)
    if request.GET.get("collections_shown") == collections.fingerprint:
        return HttpResponse(status=204)
    return render(request, "knowledge/attached.html", {"gpt": gpt, "collections": collections})


def attach(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    if request.method != "POST":
        context = {"gpt": gpt, "choices": attached.choices(gpt, request.user)}
        return render(request, "knowledge/attach.html", context)
    ids = request.POST.getlist("collection")
    if not ids:
        return error_response(_("Choose a collection."))
    try:
        attached.attach(gpt, request.user, ids)
    except ValidationError as error:
        return error_response(error.messages[0])
    return files_changed()


@require_POST
def detach(request: UserRequest, pk: str, collection: str) -> HttpResponse:
    attached.detach(editable(request, pk), collection)
    # A newer list may have replaced the button, and an event on that would reach nothing.
    return trigger_client_event(HttpResponse(status=204), "indexing", {"target": "body"})
