"""A collection's list of files, and what can be done with those that are selected."""

import re
from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from builder.accounts.requests import UserRequest
from builder.collections import file_rows
from builder.collections.file_rows import RowFilter
from builder.collections.views.access import editable, owned, usable
from builder.gpts import cleanup
from builder.gpts.views.access import may_edit_collection
from builder.knowledge.models import Collection, Member
from builder.knowledge.tasks import read_files
from builder.lib import jobs

ROW_ID = re.compile(r"\b[0-9]{1,18}\b")


def list_context(request: UserRequest, collection: Collection) -> dict[str, Any]:
    """The context of `collections/files.html`."""
    wanted = RowFilter.of(request.GET)
    return {
        "collection": collection,
        "can_edit": may_edit_collection(request, collection.pk),
        "is_owner": collection.owner_id == request.user.pk,
        "wanted": wanted,
        "files": file_rows.listed(collection, wanted, request.GET.get("page")),
    }


def listed(request: UserRequest, pk: str) -> HttpResponse:
    return render(request, "collections/files.html", list_context(request, usable(request, pk)))


@require_POST
def remove(request: UserRequest, pk: str) -> HttpResponse:
    collection = editable(request, pk)
    if file_rows.remove(collection, _selected(request, collection)):
        return _done(_("Removed. Where a new copy had failed, the earlier one is back."))
    return _done(_("Removed"))


@require_POST
def retry(request: UserRequest, pk: str) -> HttpResponse:
    count = file_rows.retry(_selected(request, editable(request, pk)))
    if not count:
        return _done(_("None of these has failed to be read."))
    jobs.send_on_commit(read_files)
    notice = ngettext(
        "%(count)s file will be read again.", "%(count)s files will be read again.", count
    )
    return _done(notice % {"count": f"{count:,}"})


@require_POST
def delete_for_good(request: UserRequest, pk: str) -> HttpResponse:
    cleanup.delete_members_for_good(_selected(request, owned(request, pk)))
    return _done(_("Deleted from this collection"))


def earlier(request: UserRequest, pk: str) -> HttpResponse:
    """The list of the files that have left a collection. POST deletes all that match for good."""
    collection = owned(request, pk)
    find = RowFilter.of(request.GET).find
    if request.method == "POST":
        cleanup.delete_earlier_for_good(file_rows.earlier(collection, find))
    pages = Paginator(file_rows.earlier(collection, find), file_rows.PAGE_SIZE)
    page = pages.get_page(request.GET.get("page"))
    return render(request, "collections/earlier.html", {"page": page, "find": find})


def _selected(request: UserRequest, collection: Collection) -> QuerySet[Member]:
    """The rows that were ticked, or with `all` those that match the search and the state."""
    if request.POST.get("all"):
        return RowFilter.of(request.POST).rows_in(collection)
    return collection.members.filter(pk__in=ROW_ID.findall(request.POST.get("rows", "")))


def _done(notice: str) -> HttpResponse:
    response = HttpResponse(status=204)
    trigger_client_event(response, "notify", {"text": notice})
    return trigger_client_event(response, "indexing")
