"""Middleware for the whole site: security headers, signing in, and outages."""

from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from builder.accounts.requests import error_response
from gptsmith import views

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class ContentSecurityPolicy(MiddlewareMixin):
    """Gives a response the strict policy and forbids caching, unless its view chose otherwise."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.headers.setdefault("Content-Security-Policy", POLICY)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


class SignInRequired(LoginRequiredMiddleware):
    """Requires signing in for every view that is not marked `login_not_required`."""

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # Leaving the page would lose what was typed into it.
        if "HX-Request" in request.headers:
            return error_response(
                _("You were signed out. Sign in from another tab, then try again."), 401
            )
        return super().handle_no_permission(request, view_func)


class Outages(MiddlewareMixin):
    """Answers a full disk or a failed database with a page that says so."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return views.outage(request, error)
