"""Fetches what a request names, or raises Http404 if this person may not have it."""

from django.http import Http404
from django.shortcuts import get_object_or_404

from builder.accounts.requests import NotEditable, UserRequest
from builder.gpts.models import GPT
from builder.knowledge.models import Collection, Document


def editable(request: UserRequest, pk: str) -> GPT:
    """A GPT that this person may edit."""
    try:
        return get_object_or_404(GPT.objects.editable_by(request.user), pk=pk)
    except Http404:
        get_object_or_404(GPT.objects.usable_by(request.user.pk), pk=pk)
        raise NotEditable from None


def editable_collection(request: UserRequest, pk: str) -> Collection:
    try:
        return get_object_or_404(Collection.objects.editable_by(request.user), pk=pk)
    except Http404:
        get_object_or_404(Collection.objects.usable_by(request.user), pk=pk)
        raise NotEditable from None


def may_edit_collection(request: UserRequest, pk: str) -> bool:
    return Collection.objects.editable_by(request.user).filter(pk=pk).exists()


def owned(request: UserRequest, pk: str) -> GPT:
    """A GPT of this person's own. Only its owner shares it, deletes it or reads visitors' chats."""
    return get_object_or_404(GPT, pk=pk, owner=request.user)


def readable_document(request: UserRequest, pk: str) -> Document:
    """A document that this person may edit, or one in a collection that they may use."""
    document = get_object_or_404(Document, pk=pk)
    in_usable = Collection.objects.usable_by(request.user).filter(members__document=document)
    if not may_edit_document(request, document) and not in_usable.exists():
        raise Http404
    return document


def editable_document(request: UserRequest, pk: str) -> Document:
    document = readable_document(request, pk)
    if not may_edit_document(request, document):
        raise NotEditable
    return document


def may_edit_document(request: UserRequest, document: Document) -> bool:
    """Whether it is this person's own, or is in a draft or a collection that they may edit."""
    user = request.user
    return (
        document.content.owner_id == user.pk
        or Collection.objects.editable_by(user).filter(members__document=document).exists()
        or GPT.objects.editable_by(user).with_document(document.pk).exists()
    )
