"""Fetches the collection that a request names, or raises Http404 if this person may not."""

from django.shortcuts import get_object_or_404

from builder.accounts.requests import UserRequest
from builder.gpts.views.access import editable_collection
from builder.knowledge.models import Collection


def usable(request: UserRequest, pk: str) -> Collection:
    return get_object_or_404(Collection.objects.usable_by(request.user), pk=pk)


def editable(request: UserRequest, pk: str) -> Collection:
    return editable_collection(request, pk)


def owned(request: UserRequest, pk: str) -> Collection:
    """A collection of this person's own. Only its owner shares it, or deletes anything for good."""
    return get_object_or_404(Collection, pk=pk, owner=request.user)
