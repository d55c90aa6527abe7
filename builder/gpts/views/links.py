"""The Share dialog: a GPT's links, and the people who may use or edit it."""

from typing import Any
from urllib.parse import urlsplit

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from builder.accounts import site_url
from builder.accounts.models import User
from builder.accounts.requests import UserRequest, error_response
from builder.gpts.forms import LimitsForm
from builder.gpts.models import GPT
from builder.gpts.views.access import owned

LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")


def share_context(request: UserRequest, gpt: GPT) -> dict[str, Any]:
    """The context of `gpts/share.html`. Only the owner is shown the links."""
    site = site_url.absolute("/", request).rstrip("/")
    is_owner = gpt.owner_id == request.user.pk
    links = gpt.links.filter(revoked_at=None).order_by("pk") if is_owner else []
    return {
        "gpt": gpt,
        "site": site,
        "is_owner": is_owner,
        "shares": gpt.shares.select_related("user").order_by("pk"),
        "local": urlsplit(site).hostname in LOCAL_HOSTS,
        "links": [(link, LimitsForm(instance=link, auto_id=f"{link.pk}-%s")) for link in links],
    }


def share(request: UserRequest, pk: str) -> HttpResponse:
    """Shows the links; POST makes one."""
    gpt = owned(request, pk)
    if request.method == "POST":
        if not gpt.published:
            return error_response(_("Publish your GPT first."))
        gpt.links.create()
    return _dialog(request, gpt)


@require_POST
def set_limits(request: UserRequest, pk: str, link: int) -> HttpResponse:
    links = owned(request, pk).links.filter(pk=link, revoked_at=None)
    form = LimitsForm(request.POST, instance=get_object_or_404(links))
    for field in form:
        if field.errors:
            return error_response(f"{field.label}: {field.errors[0]}")
    # Saving the whole row could undo a revocation made meanwhile.
    links.update(**form.cleaned_data)
    return HttpResponse(_("Saved"))


@require_POST
def revoke(request: UserRequest, pk: str, link: int) -> HttpResponse:
    gpt = owned(request, pk)
    gpt.links.filter(pk=link, revoked_at=None).update(revoked_at=timezone.now())
    return _dialog(request, gpt)


@require_POST
def set_people(request: UserRequest, pk: str) -> HttpResponse:
    """Sets one person's role. With no username, sets whether everyone may use the GPT."""
    gpt = owned(request, pk)
    if "username" in request.POST:
        user = User.objects.filter(username__iexact=request.POST["username"].strip()).first()
        if not user:
            return error_response(_("Nobody has that username. An admin can invite them."))
        gpt.set_role(user, request.POST.get("role", ""))
    else:
        gpt.everyone = "everyone" in request.POST
        gpt.save(update_fields=["everyone"])
    return _dialog(request, gpt)


def _dialog(request: UserRequest, gpt: GPT) -> HttpResponse:
    return render(request, "gpts/share.html", share_context(request, gpt))
