from django.shortcuts import get_object_or_404

from builder.accounts.requests import UserRequest
from builder.gpts.models import GPT


def editable(request: UserRequest, pk: str) -> GPT:
    return get_object_or_404(GPT.objects.editable_by(request.user), pk=pk)
