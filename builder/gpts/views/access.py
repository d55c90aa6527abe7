from django.shortcuts import get_object_or_404

from builder.accounts.requests import UserRequest
from builder.gpts.models import GPT


def editable(request: UserRequest, pk: str) -> GPT:
    return get_object_or_404(GPT.objects.editable_by(request.user), pk=pk)


def owned(request: UserRequest, pk: str) -> GPT:
    """Sharing it, reading its visitors' chats and deleting it are the owner's alone."""
    return get_object_or_404(GPT, pk=pk, owner=request.user)
