"""The Share dialog."""

from typing import Any
from urllib.parse import urlsplit

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from builder.accounts import address
from builder.accounts.requests import UserRequest, refusal
from builder.gpts.forms import LimitsForm
from builder.gpts.models import GPT
from builder.gpts.views.access import editable


def sharing(request: UserRequest, gpt: GPT) -> dict[str, Any]:
    site = address.absolute("/", request).rstrip("/")
    links = gpt.links.open().order_by("pk")
    return {
        "gpt": gpt,
        "site": site,
        "local": urlsplit(site).hostname in ("localhost", "127.0.0.1", "::1"),
        "links": [(link, LimitsForm(instance=link, auto_id=f"{link.pk}-%s")) for link in links],
    }


def share(request: UserRequest, pk: str) -> HttpResponse:
    """Shows the links; POST makes one."""
    gpt = editable(request, pk)
    if request.method == "POST":
        if not gpt.published:
            return refusal(_("Publish your GPT first."))
        gpt.links.create()
    return render(request, "gpts/share.html", sharing(request, gpt))


@require_POST
def set_limits(request: UserRequest, pk: str, link: int) -> HttpResponse:
    links = editable(request, pk).links.open().filter(pk=link)
    form = LimitsForm(request.POST, instance=get_object_or_404(links))
    for field in form:
        if field.errors:
            return refusal(f"{field.label}: {field.errors[0]}")
    # Saving the whole row could undo a revocation made meanwhile.
    links.update(**form.cleaned_data)
    return HttpResponse(_("Saved"))


@require_POST
def revoke(request: UserRequest, pk: str, link: int) -> HttpResponse:
    gpt = editable(request, pk)
    gpt.links.open().filter(pk=link).update(revoked_at=timezone.now())
    return render(request, "gpts/share.html", sharing(request, gpt))
