"""The part of a Share dialog that gives people their roles, in a GPT or in a collection."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import reswap, retarget

from builder.accounts import saving
from builder.accounts.requests import UserRequest
from builder.gpts.models import GPT
from builder.gpts.share_forms import ROLES, RoleForm
from builder.knowledge.models import Collection


def context(shared: GPT | Collection, url: str) -> dict[str, Any]:
    """The context of `gpts/people.html`, whose forms post to `url`."""
    return {
        "people_url": url,
        "shares": shared.shares.select_related("user").order_by("pk"),
        "roles": ROLES,
        "everyone": shared.everyone,
    }


def set_role(
    request: UserRequest, shared: GPT | Collection, template: str, shown: dict[str, Any]
) -> HttpResponse:
    """Adds, changes or removes one person. After adding, the template is drawn with `shown`."""
    form = RoleForm(shared, request.POST)
    # Only the form that adds someone has a place for its outcome. A person's own row has none.
    is_adding = "add" in request.POST
    if not form.is_valid():
        if is_adding:
            return saving.problems(request, form)
        return saving.refusal(form)
    form.save()
    if not is_adding:
        return saving.stored()
    response = render(request, template, shown | {"added": True})
    return reswap(retarget(response, "#share-people"), "outerHTML")
