"""A visitor is a random cookie. Only its digest is stored."""

import secrets

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from builder.accounts.models import User, digest
from runs.engine.models import Actor

COOKIE = "gptsmith_visitor"
YEAR = 365 * 24 * 3600


def actor(request: HttpRequest) -> Actor:
    cookie = request.COOKIES.get(COOKIE, "")
    user = request.user if isinstance(request.user, User) else None
    return Actor(user, digest(cookie) if len(cookie) >= 32 else "")


def welcome(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    cookie = request.COOKIES[COOKIE] if actor(request).visitor else secrets.token_urlsafe(32)
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(COOKIE, cookie, YEAR, secure=secure, httponly=True, samesite="Lax")
    return response
