"""A collection's Share dialog."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from builder.accounts import saving
from builder.accounts.requests import UserRequest, error_response
from builder.collections.views.access import owned
from builder.gpts.views import people
from builder.knowledge.models import Collection

SWITCHES = ("everyone", "allows_links")


def share(request: UserRequest, pk: str) -> HttpResponse:
    """Shows the dialog. POST adds, changes or removes one person, or else sets one switch."""
    collection = owned(request, pk)
    context: dict[str, Any] = people.context(collection, request.path) | {"collection": collection}
    if request.method != "POST":
        return render(request, "collections/share.html", context)
    if "username" in request.POST:
        return people.set_role(request, collection, "collections/people.html", context)
    posted = {name: request.POST[name] == "on" for name in SWITCHES if name in request.POST}
    if not posted:
        return error_response(_("Reload the page, and try again."))
    Collection.objects.filter(pk=pk).update(**posted)
    return saving.stored()
