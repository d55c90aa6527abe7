"""Gives a form that is sent again the reply to its first sending, and does not call its view."""

import logging
import time
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from builder.accounts.requests import error_response
from builder.lib import database
from gptsmith import views
from gptsmith.once import queries
from gptsmith.once.fingerprint import Fingerprint
from gptsmith.once.models import REPLY_LIFE, Submission
from gptsmith.once.tags import FIELD

logger = logging.getLogger(__name__)

# A first request that has had no reply for this long may have died with its process.
MAX_WAIT = timedelta(seconds=60)
POLL_SECONDS = 0.05
# The views that create something for a person who is not signed in. At the others, a token is
# ignored, or anyone could fill the table.
PUBLIC = {"shared", "reword", "retry", "join"}
# Where the request that came first carries its fingerprint, until its reply is stored.
CLAIMED_ATTRIBUTE = "claimed_fingerprint"


class SubmitOnce(MiddlewareMixin):
    """Lets the first request with a fingerprint through, and replays its reply to the others."""

    def process_view(self, request: HttpRequest, *args: Any) -> HttpResponse | None:
        if not _has_token(request):
            return None
        fingerprint = Fingerprint.of(request)
        try:
            while not queries.claim(fingerprint.id):
                # If the first was refused its row is gone, and this request has its own turn.
                first = _wait_for_reply(fingerprint)
                if first:
                    return _replay(request, fingerprint, first)
        except database.OUTAGE_ERRORS as error:
            return views.outage(request, error)
        setattr(request, CLAIMED_ATTRIBUTE, fingerprint)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        fingerprint = getattr(request, CLAIMED_ATTRIBUTE, None)
        if not fingerprint:
            return response
        try:
            if response.status_code < 400 and not response.streaming:
                queries.store_reply(fingerprint.id, fingerprint.seal(response))
            else:
                Submission.objects.filter(pk=fingerprint.id).delete()
        except (DatabaseError, *database.OUTAGE_ERRORS) as error:
            # The person must still hear what the view did.
            logger.warning("The reply to a form was not kept: %s", error)
        return response


def _has_token(request: HttpRequest) -> bool:
    """Whether this request is a form with a token that counts."""
    match = request.resolver_match
    # The API reads its own bodies.
    if request.method != "POST" or not match or getattr(match.func, "csrf_exempt", False):
        return False
    if not request.POST.get(FIELD):
        return False
    return match.url_name in PUBLIC or request.user.is_authenticated


def _wait_for_reply(fingerprint: Fingerprint) -> Submission | None:
    """The first submission, once it has a reply or is overdue. None if its row is gone."""
    while True:
        first = Submission.objects.filter(pk=fingerprint.id).first()
        if not first or first.sealed_reply or first.age > MAX_WAIT:
            return first
        database.release_connection()
        time.sleep(POLL_SECONDS)


def _replay(request: HttpRequest, fingerprint: Fingerprint, first: Submission) -> HttpResponse:
    """The first submission's reply, or a notice if it has none that may be shown."""
    if first.sealed_reply and first.age < REPLY_LIFE:
        reply = fingerprint.unseal(bytes(first.sealed_reply))
        reply["Idempotent-Replayed"] = "true"
        return reply
    notice = _("This was sent before, so it was not done again. Check what came of it first.")
    if "HX-Request" in request.headers:
        return error_response(notice, 409)
    messages.info(request, notice)
    return redirect("home")
