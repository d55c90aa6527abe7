"""What views need to know about who is asking, and how they say no."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

from builder.accounts.models import User


class UserRequest(HttpRequest):
    """A request that the sign-in middleware has let through."""

    user: User


def admin_only(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def guarded(request: UserRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not request.user.is_staff:
            raise PermissionDenied
        return view(request, *args, **kwargs)

    return guarded


def error_response(message: str, status: int = 400) -> HttpResponse:
    """The page shows this as a notice, and keeps whatever was typed."""
    return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
