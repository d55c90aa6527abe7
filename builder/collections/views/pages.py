"""The Knowledge page, a collection's page, and the dialogs that make, rename and delete one."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from builder.accounts.requests import UserRequest
from builder.collections import listing, usage
from builder.collections.forms import CollectionForm
from builder.collections.views.access import editable, owned, usable
from builder.collections.views.files import list_context
from builder.gpts import cleanup
from builder.knowledge import formats
from builder.knowledge.models import Collection
from builder.knowledge.search import search
from builder.lib import text


def overview(request: UserRequest) -> HttpResponse:
    query = text.storable(request.GET.get("q", "")).strip()
    page = listing.page_of(request.user, query, request.GET.get("page"))
    context = {"page": page, "query": query, "rows": listing.with_file_counts(list(page))}
    return render(request, "collections/overview.html", context)


def create(request: UserRequest) -> HttpResponse:
    form = CollectionForm(request.POST or None)
    if not form.is_valid():
        context = {"form": form, "title": _("New collection"), "action": _("Create")}
        return render(request, "collections/form.html", context)
    collection = Collection.objects.create(owner=request.user, **form.cleaned_data)
    return HttpResponseClientRedirect(reverse("collection", args=[collection.pk]))


def one(request: UserRequest, pk: str) -> HttpResponse:
    collection = usable(request, pk)
    context = list_context(request, collection) | {
        "usage": usage.seen_by(request.user, collection),
        "max_bytes": formats.MAX_BYTES,
    }
    return render(request, "collections/page.html", context)


def details(request: UserRequest, pk: str) -> HttpResponse:
    """The dialog for a collection's name and description."""
    collection = editable(request, pk)
    initial = {"name": collection.name, "description": collection.description}
    form = CollectionForm(request.POST or None, initial=initial)
    if not form.is_valid():
        context = {"form": form, "title": _("Name and description"), "action": _("Save")}
        return render(request, "collections/form.html", context)
    Collection.objects.filter(pk=pk).update(**form.cleaned_data)
    # Only the heading is drawn again: loading the page would end an upload.
    context = {"collection": editable(request, pk)}
    response = render(request, "collections/renamed.html", context)
    response["HX-Reswap"] = "none"
    response["HX-Trigger"] = "close-dialog"
    return response


def try_search(request: UserRequest, pk: str) -> HttpResponse:
    members = usable(request, pk).members.filter(cancelled=False)
    query = text.storable(request.GET.get("query", "")).strip()
    hits = search(list(members.values_list("document", flat=True)), query)
    context = {"query": query, "hits": hits, "is_relevant": any(hit.is_relevant for hit in hits)}
    return render(request, "knowledge/hits.html", context)


def delete(request: UserRequest, pk: str) -> HttpResponse:
    """Asks whether to delete a collection. POST does it."""
    collection = owned(request, pk)
    if request.method != "POST":
        context = {"collection": collection, "usage": usage.seen_by(request.user, collection)}
        return render(request, "collections/delete.html", context)
    cleanup.delete_collection(collection)
    return HttpResponseClientRedirect(reverse("collections"))
