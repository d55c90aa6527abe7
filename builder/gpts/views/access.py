"""Fetches what a request names, or raises Http404 if this person may not have it."""

from django.http import Http404
from django.shortcuts import get_object_or_404

from builder.accounts.requests import UserRequest
from builder.gpts.models import GPT
from builder.knowledge.models import Document


def editable(request: UserRequest, pk: str) -> GPT:
    """A GPT that this person may edit."""
    return get_object_or_404(GPT.objects.editable_by(request.user), pk=pk)


def owned(request: UserRequest, pk: str) -> GPT:
    """A GPT of this person's own. Only its owner shares it, deletes it or reads visitors' chats."""
    return get_object_or_404(GPT, pk=pk, owner=request.user)


def editable_document(request: UserRequest, pk: str) -> Document:
    """A document of this person's own, or one in the draft of a GPT that they may edit."""
    document = get_object_or_404(Document, pk=pk)
    is_owner = document.content.owner_id == request.user.pk
    if not is_owner and not GPT.objects.editable_by(request.user).with_document(pk).exists():
        raise Http404
    return document
