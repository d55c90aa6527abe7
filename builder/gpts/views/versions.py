"""A GPT's published versions: what each changed, and going back to one."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from builder.accounts.requests import UserRequest
from builder.gpts import diff, drafts
from builder.gpts.models import GPT, Version
from builder.gpts.views.access import editable


def history(request: UserRequest, pk: str) -> HttpResponse:
    """The list of versions, with the changes of one version or of the draft."""
    gpt = editable(request, pk)
    version = _version_to_show(gpt, request.GET.get("number", ""))
    changes = diff.of_version(version) if version else diff.of_draft(gpt)
    context = {
        "gpt": gpt,
        "versions": gpt.versions.order_by("-number").defer("frozen"),
        "shown": version,
        "changes": changes,
    }
    return render(request, "gpts/versions.html", context)


def _version_to_show(gpt: GPT, number: str) -> Version | None:
    """The version asked for; else None for a draft that has changes; else the published one."""
    if number.isdecimal():
        # `int` refuses thousands of digits.
        return get_object_or_404(gpt.versions, number=number[:9])
    if gpt.has_unpublished_changes:
        return None
    return gpt.published


@require_POST
def restore(request: UserRequest, pk: str, number: int) -> HttpResponse:
    gpt = editable(request, pk)
    drafts.restore(gpt, get_object_or_404(gpt.versions, number=number))
    return HttpResponseClientRedirect(reverse("editor", args=[pk]))
