"""A GPT's published versions: what each changed, and going back to one."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from builder.accounts.requests import UserRequest
from builder.gpts import cleanup, diff
from builder.gpts.spec import Spec
from builder.gpts.views.access import editable


def history(request: UserRequest, pk: str) -> HttpResponse:
    """Shows one version's changes: the one asked for, or else the draft's."""
    gpt, asked = editable(request, pk), request.GET.get("number", "")
    versions = gpt.versions.order_by("-number")
    shown = get_object_or_404(versions, number=asked[:9]) if asked.isdecimal() else None
    if not shown and not gpt.has_unpublished_changes:
        shown = gpt.published
    before = versions.filter(number__lt=shown.number).first() if shown else gpt.published
    changes = diff.changes(before.spec if before else Spec(), (shown or gpt).spec)
    context = {
        "gpt": gpt,
        "versions": versions.defer("frozen"),
        "shown": shown,
        "changes": list(changes),
    }
    return render(request, "gpts/versions.html", context)


@require_POST
def restore(request: UserRequest, pk: str, number: int) -> HttpResponse:
    """Into the draft. What is published stays until that is published."""
    gpt = editable(request, pk)
    version = get_object_or_404(gpt.versions, number=number)
    with gpt.editing() as spec:
        held = spec.held
        vars(spec).update(vars(version.spec))
        gpt.outdate_forms()
    cleanup.release(gpt, held)
    return HttpResponseClientRedirect(redirect("editor", pk).url)
