"""Visitors, who have no account. Each is a random cookie, of which only the digest is stored."""

import secrets

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from builder.accounts.models import User, digest
from runs.engine.models import Actor

COOKIE = "gptsmith_visitor"
MIN_COOKIE_LENGTH = 32
COOKIE_SECONDS = 365 * 24 * 3600


def actor(request: HttpRequest) -> Actor:
    """Who sent this request."""
    cookie = _cookie(request)
    return Actor(
        user=request.user if isinstance(request.user, User) else None,
        visitor=digest(cookie) if cookie else "",
        address=request.META.get("REMOTE_ADDR", ""),
    )


def with_cookie(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """The response, with the visitor's cookie renewed or made."""
    response.set_cookie(
        COOKIE,
        _cookie(request) or secrets.token_urlsafe(32),
        max_age=COOKIE_SECONDS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _cookie(request: HttpRequest) -> str:
    cookie = request.COOKIES.get(COOKIE, "")
    return cookie if len(cookie) >= MIN_COOKIE_LENGTH else ""
