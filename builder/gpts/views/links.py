"""The Share dialog."""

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


def sharing(request: UserRequest, gpt: GPT) -> dict[str, Any]:
    site = site_url.absolute("/", request).rstrip("/")
    is_owner = gpt.owner_id == request.user.pk
    links = gpt.links.filter(revoked_at=None).order_by("pk") if is_owner else []
    return {
        "gpt": gpt,
        "site": site,
        "is_owner": is_owner,
        "shares": gpt.shares.select_related("user").order_by("pk"),
        "local": urlsplit(site).hostname in ("localhost", "127.0.0.1", "::1"),
        "links": [(link, LimitsForm(instance=link, auto_id=f"{link.pk}-%s")) for link in links],
    }


def share(request: UserRequest, pk: str) -> HttpResponse:
    """Shows the links; POST makes one."""
    gpt = owned(request, pk)
    if request.method == "POST":
        if not gpt.published:
            return error_response(_("Publish your GPT first."))
        gpt.links.create()
    return render(request, "gpts/share.html", sharing(request, gpt))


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
    return render(request, "gpts/share.html", sharing(request, gpt))


@require_POST
def set_people(request: UserRequest, pk: str) -> HttpResponse:
    """Gives one person a role, or takes it away. With no username, it is about everyone."""
    gpt, role = owned(request, pk), request.POST.get("role")
    if "username" not in request.POST:
        gpt.everyone = "everyone" in request.POST
        gpt.save(update_fields=["everyone"])
    elif not (
        user := User.objects.filter(username__iexact=request.POST["username"].strip()).first()
    ):
        return error_response(_("Nobody has that username. An admin can invite them."))
    elif role and user != gpt.owner:
        gpt.shares.update_or_create(user=user, defaults={"can_edit": role == "edit"})
    else:
        gpt.shares.filter(user=user).delete()
    return render(request, "gpts/share.html", sharing(request, gpt))
