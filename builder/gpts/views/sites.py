"""The list of a collection's sites, its buttons and its dialogs."""

from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseStopPolling, retarget, trigger_client_event

from builder.accounts.requests import UserRequest
from builder.gpts import own_sites, site_list
from builder.gpts.site_form import SiteForm
from builder.gpts.views.access import editable, editable_collection, may_edit_collection
from builder.knowledge.models import Collection, Site
from builder.knowledge.sites import commands, outcomes, progress

PAGE_SIZE = 50


def listing(request: UserRequest, pk: str) -> HttpResponse:
    """What has changed in the list. A button that is replaced under the pointer loses its click."""
    collection = Collection.objects.usable_by(request.user).filter(pk=pk).first()
    if not collection:
        if not request.htmx:  # type: ignore[attr-defined]
            raise Http404
        # An open page would otherwise ask again, and show an error, every second.
        return retarget(HttpResponseStopPolling(), "closest .sites")
    can_edit = request.GET.get("edit") != "0" and may_edit_collection(request, pk)
    sites = site_list.of_collection(collection, can_edit, request.GET.get("removable") != "0")
    shown = request.GET.getlist("shown")
    context = {"sites": sites, "shown": shown, "has_same_sites": sites.has_same_sites(shown)}
    response = render(request, "sites/changes.html", context)
    if request.GET.get("pages", sites.pages_stamp) != sites.pages_stamp:
        trigger_client_event(response, "indexing", {"target": "body"})
    return response


def add(request: UserRequest, pk: str) -> HttpResponse:
    collection = editable_collection(request, pk)
    form = _form(request)
    if form.is_valid():
        try:
            commands.add(collection, form.settings, request.user)
            return _sites_changed("close-dialog", "indexing")
        except ValidationError as error:
            form.add_error("url", error)
    return render(request, "sites/add.html", {"form": form})


def add_to_gpt(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    form = _form(request)
    if form.is_valid():
        try:
            own_sites.add(gpt, form.settings, request.user)
            return _sites_changed("close-dialog", "indexing")
        except ValidationError as error:
            form.add_error("url", error)
    return render(request, "sites/add.html", {"form": form})


def change(request: UserRequest, pk: int) -> HttpResponse:
    site = _editable_site(request, pk)
    form = _form(request, site)
    if not form.is_valid():
        return render(request, "sites/settings.html", {"form": form, "site": site})
    commands.change(site, form.settings, request.user)
    return _sites_changed("close-dialog")


@require_POST
def refresh(request: UserRequest, pk: int) -> HttpResponse:
    commands.refresh(Site.objects.filter(pk=_editable_site(request, pk).pk))
    return _sites_changed()


@require_POST
def stop(request: UserRequest, pk: int) -> HttpResponse:
    commands.stop(_editable_site(request, pk))
    return _sites_changed("indexing")


@require_POST
def remove(request: UserRequest, pk: int) -> HttpResponse:
    commands.remove(_editable_site(request, pk))
    return _sites_changed("indexing")


def unread_pages(request: UserRequest, pk: int) -> HttpResponse:
    """The dialog of the pages that failed, and then of those that were skipped."""
    usable = Site.objects.filter(collection__in=Collection.objects.usable_by(request.user))
    return _pages_dialog(request, get_object_or_404(usable, pk=pk))


@require_POST
def restore_page(request: UserRequest, pk: int, page: int) -> HttpResponse:
    site = _editable_site(request, pk)
    commands.restore_page(site, page)
    response = _pages_dialog(request, site)
    trigger_client_event(response, "notify", {"text": _("The page will be read again.")})
    return trigger_client_event(response, "sites-changed", {"target": "body"})


def _pages_dialog(request: UserRequest, site: Site) -> HttpResponse:
    pages = site.pages.exclude(problem="").defer("staged")
    pages = pages.annotate(is_failure=Q(problem__in=outcomes.FAILURES))
    # Of the skipped pages, those that can be brought back come first.
    in_order = pages.alias(is_removed=Q(problem="removed")).order_by(
        "-is_failure", "-is_removed", "url", "pk"
    )
    paginator = Paginator(in_order, PAGE_SIZE)
    context = {
        "site": site,
        "progress": progress.of_site(site),
        "pages": paginator.get_page(request.GET.get("page")),
        "can_edit": may_edit_collection(request, site.collection_id),
    }
    return render(request, "sites/pages.html", context)


def _form(request: UserRequest, site: Site | None = None) -> SiteForm:
    return SiteForm(request.POST or None, request.user, site)


def _editable_site(request: UserRequest, pk: int) -> Site:
    site = get_object_or_404(Site, pk=pk)
    editable_collection(request, site.collection_id)
    return site


def _sites_changed(*other_events: str) -> HttpResponse:
    """The response that has the page load its lists of sites again."""
    response = HttpResponse(status=204)
    # A poll may have replaced the button, and an event on that would reach nothing.
    for event in ("sites-changed", *other_events):
        trigger_client_event(response, event, {"target": "body"})
    return response
