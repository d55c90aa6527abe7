"""The Share dialog: a GPT's links, and the people who may use or edit it."""

from typing import Any
from urllib.parse import urlsplit

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from builder.accounts import saving, site_url
from builder.accounts.requests import UserRequest, error_response
from builder.gpts import attached
from builder.gpts.models import GPT
from builder.gpts.share_forms import LinkForm
from builder.gpts.views import people
from builder.gpts.views.access import owned
from builder.lib.addresses import LOOPBACK_HOSTS


def share_context(request: UserRequest, gpt: GPT) -> dict[str, Any]:
    """The context of `gpts/share.html`. Only the owner is shown the links."""
    site = site_url.absolute("/", request).rstrip("/")
    is_owner = gpt.owner_id == request.user.pk
    links = gpt.links.filter(revoked_at=None).order_by("pk") if is_owner else []
    return {
        "gpt": gpt,
        "site": site,
        "is_owner": is_owner,
        "limited": attached.limited(gpt),
        "has_collections": bool(attached.named_by(gpt)),
        **people.context(gpt, reverse("set_people", args=[gpt.pk])),
        "local": urlsplit(site).hostname in LOOPBACK_HOSTS,
        "link_forms": [LinkForm(link) for link in links],
    }


def share(request: UserRequest, pk: str) -> HttpResponse:
    """Shows the dialog. POST makes a link and returns only that, so the rest stays as typed."""
    gpt = owned(request, pk)
    context = share_context(request, gpt)
    if request.method != "POST":
        return render(request, "gpts/share.html", context)
    if not gpt.published:
        return error_response(_("Publish your GPT first."))
    context |= {"link_form": LinkForm(gpt.links.create()), "is_new": True}
    return render(request, "gpts/link.html", context)


@require_POST
def set_limits(request: UserRequest, pk: str, link: int) -> HttpResponse:
    """Saves the posted ones of a link's name and limits."""
    links = owned(request, pk).links.filter(pk=link)
    form = LinkForm(get_object_or_404(links), request.POST)
    refusal = saving.refusal_of_posted(form)
    if refusal:
        return refusal
    if not links.filter(revoked_at=None).update(**form.cleaned_data):
        return error_response(_("This link has been revoked, so nothing was saved."), 409)
    current = LinkForm(links.get())
    return saving.stored(current, current.summaries)


@require_POST
def revoke(request: UserRequest, pk: str, link: int) -> HttpResponse:
    owned(request, pk).links.filter(pk=link, revoked_at=None).update(revoked_at=timezone.now())
    return HttpResponse()


@require_POST
def set_people(request: UserRequest, pk: str) -> HttpResponse:
    """Adds, changes or removes one person. With no username, sets whether everyone may use it."""
    gpt = owned(request, pk)
    if "username" not in request.POST:
        GPT.objects.filter(pk=pk).update(everyone=request.POST.get("everyone") == "on")
        return saving.stored()
    return people.set_role(request, gpt, "gpts/people.html", share_context(request, gpt))
