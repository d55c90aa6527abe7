"""What views need to know about who is asking, and how they say no."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse

from builder.accounts.models import User

ViewT = TypeVar("ViewT", bound=Callable[..., Any])


class UserRequest(HttpRequest):
    """A request that the sign-in middleware has let through."""

    user: User


class NotEditable(Http404):
    """The person may use what a request names, and may not change it."""


def admin_only(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Makes a view answer 403 to anyone but an admin."""

    @wraps(view)
    def guarded(request: UserRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not request.user.is_staff:
            raise PermissionDenied
        return view(request, *args, **kwargs)

    return guarded


def embeddable(view: ViewT) -> ViewT:
    """Marks a view that needs no sign-in, and that a link's chat may use inside another site."""
    setattr(view, "is_embeddable", True)  # noqa: B010 (mypy knows of no such attribute)
    return login_not_required(view)


def error_response(message: str, status: int = 400) -> HttpResponse:
    """An error in plain text. The page shows it as a notice, and keeps whatever was typed."""
    return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
