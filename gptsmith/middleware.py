import logging
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from builder import database, disk
from builder.accounts.requests import refusal
from gptsmith import views

logger = logging.getLogger(__name__)

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class ContentSecurityPolicy(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.headers.setdefault("Content-Security-Policy", POLICY)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # Leaving the page would lose what was typed into it.
        if "HX-Request" in request.headers:
            return refusal(_("You were signed out. Sign in from another tab, then try again."), 401)
        return super().handle_no_permission(request, view_func)


class Outages(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if disk.was_full(error):
            return views.error(request, 507, _("Nothing was saved"), str(disk.FULL))
        if isinstance(error, database.OUTAGES):
            logger.error("The database failed: %s", error)
            advice = _("The database is not answering. Try again in a moment.")
            return views.error(request, 503, _("Something went wrong"), advice)
        return None
