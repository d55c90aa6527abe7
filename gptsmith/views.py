"""The error pages."""

import logging

from django.conf import settings
from django.core.exceptions import (
    DisallowedHost,
    RequestDataTooBig,
    TooManyFieldsSent,
    TooManyFilesSent,
)
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from builder.accounts.requests import NotEditable, error_response
from builder.lib import database, disk

logger = logging.getLogger(__name__)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        advice = _("To serve GPTsmith at this address, start it with GPTSMITH_URL set to it.")
        return _error_page(request, 400, _("Unknown address"), advice)
    if isinstance(exception, TooManyFilesSent):
        advice = _(
            "Up to %(limit)s files can be sent at once. Choose fewer, and add the rest later."
        )
        limit = f"{settings.DATA_UPLOAD_MAX_NUMBER_FILES:,}"
        return _error_page(request, 400, _("Too many files"), advice % {"limit": limit})
    if isinstance(exception, TooManyFieldsSent):
        advice = _("A form can send up to %(limit)s fields and ticks at once. Nothing was saved.")
        limit = f"{settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,}"
        return _error_page(request, 400, _("Too many fields"), advice % {"limit": limit})
    if isinstance(exception, RequestDataTooBig):
        advice = _("A form can send up to %(limit)s MB of text at once. Nothing was saved.")
        limit = str((settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0) // 2**20)
        return _error_page(request, 400, _("Too much text"), advice % {"limit": limit})
    return _error_page(request, 400, _("Bad request"), _("It was too large, or not complete."))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error_page(request, 403, _("Not allowed"), _("Only an admin can do this."))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = _("Reload the page and try again. GPTsmith needs cookies.")
    return _error_page(request, 403, _("This page has expired"), advice)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if "HX-Request" in request.headers:
        if isinstance(exception, NotEditable):
            return error_response(_("You can still use this, but may no longer change it."), 404)
        # The page that asks was open already, so nobody has mistyped anything.
        return error_response(_("This has been deleted, or is no longer shared with you."), 404)
    advice = _("The address is mistyped, or what it led to was deleted or is no longer shared.")
    user = getattr(request, "user", None)
    if request.path.startswith("/c/") and not (user and user.is_authenticated):
        advice += " " + _("If this conversation is yours, sign in and open it again.")
    return _error_page(request, 404, _("Nothing here"), advice)


def server_error(request: HttpRequest) -> HttpResponse:
    advice = _("Try again. The server's log has the details.")
    return _error_page(request, 500, _("Something went wrong"), advice)


def outage(request: HttpRequest, fault: Exception) -> HttpResponse | None:
    """The page for a full disk or a database that is away, if the fault is one of those."""
    if disk.handle_if_full(fault):
        return _error_page(request, 507, _("Nothing was saved"), str(disk.FULL_MESSAGE))
    if isinstance(fault, database.OUTAGE_ERRORS):
        logger.error("The database failed: %s", fault)
        advice = _("The database is not answering. Try again in a moment.")
        return _error_page(request, 503, _("Something went wrong"), advice)
    return None


def _error_page(request: HttpRequest, status: int, title: str, advice: str) -> HttpResponse:
    """An error as a page of its own, or for HTMX as a notice on the page that is open."""
    if "HX-Request" in request.headers:
        return error_response(
            _("%(title)s. %(advice)s") % {"title": title, "advice": advice}, status
        )
    page = render_to_string("error.html", {"title": title, "advice": advice})
    return HttpResponse(page, status=status)
