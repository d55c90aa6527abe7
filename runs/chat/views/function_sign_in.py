"""Signing in to a function's OAuth server, from a waiting step, the editor or the API's address."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, replace

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core import signing
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import get_script_prefix, reverse
from django.utils.translation import gettext as _

from builder.accounts import site_url
from builder.accounts.models import ApiKey, Asker
from builder.accounts.requests import embeddable
from builder.functions.caller import FunctionCaller
from builder.functions.oauth import attempts
from builder.functions.oauth.client import OAuthClient
from builder.gpts.models import Version
from builder.gpts.spec import Spec
from builder.lib import outbound
from runs.chat import sessions, visitors
from runs.engine import commands
from runs.engine.errors import LimitExceeded
from runs.engine.models import Conversation, Step
from runs.engine.sign_in_tickets import SignInTicket

# It ties a sign-in to the browser that began it.
COOKIE = "gptsmith_sign_in"
STEP_SALT = "step sign-in"


@dataclass(frozen=True)
class PendingSignIn:
    """A sign-in that is under way, with the page to go back to and the step that waits for it."""

    client: OAuthClient
    # Empty for someone who came from a program, and has no page here.
    back: str
    step: Step | None = None

    @property
    def is_over(self) -> bool:
        """Whether its step has stopped waiting, as when it was answered in another tab."""
        return bool(self.step and self.step.status != Step.Status.NEEDS_SIGN_IN)


@embeddable
def begin_for_step(request: HttpRequest, step: str) -> HttpResponse:
    if hasattr(request, "embedded"):
        waiting_step = _pending_sign_in(request, step=step).step
        assert waiting_step
        return _leave_frame(waiting_step)
    return begin(request, step=step)


@login_not_required
def begin(request: HttpRequest, **target: str) -> HttpResponse:
    """Sends the person to the function's server to sign in."""
    if "ticket" in target:
        client = _client_for_ticket(target["ticket"])
        if not client:
            return _failed(request, _("This address has expired or was used. Ask again."), "")
        pending = PendingSignIn(client, "")
    else:
        pending = _pending_sign_in(request, **target)
    if pending.is_over:
        return _go_back(request, pending)
    browser = request.COOKIES.get(COOKIE) or secrets.token_urlsafe(32)
    # Whoever starts again may have met an error on the server's page, which never reaches us.
    doubts_client = attempts.has_unfinished(browser)
    try:
        address, sent_with = pending.client.begin(_redirect_uri(request), doubts_client)
    except outbound.RequestFailed as error:
        return _failed(request, str(error), pending.back)
    attempts.save(sent_with, target, browser)
    response: HttpResponse = HttpResponseRedirect(address)
    if "ticket" in target or "signed_step" in target:
        # Anyone can open this address, and a server that knows them may not stop to ask.
        context = {"host": pending.client.function.host, "address": address}
        response = render(request, "chat/confirm_sign_in.html", context)
    response.set_cookie(
        COOKIE,
        browser,
        max_age=attempts.LIFE,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


@login_not_required
def callback(request: HttpRequest) -> HttpResponse:
    try:
        attempt = attempts.take(request.GET.get("state", ""), request.COOKIES.get(COOKIE, ""))
        if not attempt:
            raise Http404
        sent_with, target = attempt
        pending = _pending_sign_in(request, **target)
    except Http404:
        return _failed(request, _("It has expired, was used, or was begun in another browser."), "")
    if pending.is_over:
        return _go_back(request, pending)
    try:
        pending.client.finish(sent_with, {name: request.GET.get(name, "") for name in request.GET})
    except outbound.RequestFailed as error:
        return _failed(request, str(error), pending.back)
    if pending.step:
        # If the link is busy, the card stays, to be answered again.
        with suppress(LimitExceeded):
            commands.resolve_step(pending.step, pending.step.attempts, "allow")
    return redirect(pending.back or "signed_in")


@login_not_required
def done(request: HttpRequest) -> HttpResponse:
    return render(request, "chat/signed_in.html")


def _pending_sign_in(
    request: HttpRequest,
    step: str = "",
    pk: str = "",
    function: str = "",
    ticket: str = "",
    signed_step: str = "",
) -> PendingSignIn:
    """The sign-in for a step, a GPT or a ticket. It is a 404 for all but its own person."""
    if ticket:
        client = _client_for_ticket(ticket)
        if not client:
            raise Http404
        return PendingSignIn(client, "")
    if signed_step:
        try:
            step = signing.loads(signed_step, salt=STEP_SALT, max_age=attempts.LIFE)
        except signing.BadSignature:
            raise Http404 from None
        return replace(_for_step(get_object_or_404(Step, pk=step)), back="")
    actor = visitors.actor(request)
    if step:
        visible = Step.objects.filter(run__conversation__in=Conversation.objects.visible_to(actor))
        return _for_step(get_object_or_404(visible, pk=step))
    if not actor.user:
        raise Http404
    gpt = sessions.signed_in(request, pk, Conversation.Kind.PREVIEW).gpt
    client = _client(gpt.spec, function, gpt.owner_id, Asker(actor.user.pk))
    back = reverse("editor", args=[pk])
    # With no actions yet, the builder's next step is to tick some in the function's dialog.
    if not client.function.items:
        back += f"?open={function}"
    return PendingSignIn(client, back)


def _for_step(step: Step) -> PendingSignIn:
    run = step.run
    conversation = run.conversation
    # A step of a called GPT has that GPT's version.
    version = step.version
    spec = version.spec if version else run.spec
    owner_id = version.gpt.owner_id if version else run.owner_id
    if not owner_id:
        raise Http404
    if conversation.is_in_editor:
        back = reverse("editor", args=[conversation.gpt_id])
    else:
        back = reverse("conversation", args=[conversation.pk])
    return PendingSignIn(_client(spec, step.function, owner_id, conversation.asker), back, step)


def _leave_frame(step: Step) -> HttpResponse:
    """Leads an embedded chat's new window to an address at which our cookie can be set."""
    address = reverse("window_sign_in", args=[signing.dumps(step.pk, salt=STEP_SALT)])
    return HttpResponseRedirect("/" + address.removeprefix(get_script_prefix()))


def _client_for_ticket(token: str) -> OAuthClient | None:
    """The OAuth client that a valid, unused ticket is for."""
    ticket = SignInTicket.read(token)
    if not ticket:
        return None
    version = Version.objects.filter(pk=ticket.version_id).first()
    keys = ApiKey.objects.filter(user=ticket.asker.user_id or 0, user__is_active=True)
    if ticket.asker.api_key_id:
        keys = keys.filter(pk=ticket.asker.api_key_id)
    if not (version and keys.exists()):
        return None
    client = _client(version.spec, ticket.function, version.gpt.owner_id, ticket.asker)
    # A ticket is used up by a sign-in, so a second holder cannot put theirs in its place.
    if client.grants.exists():
        return None
    return client


def _client(spec: Spec, function_id: str, owner_id: int, asker: Asker) -> OAuthClient:
    for function in spec.functions:
        if function.id == function_id and function.auth.kind == "oauth":
            return FunctionCaller.of(function, owner_id, asker).oauth
    raise Http404


def _go_back(request: HttpRequest, pending: PendingSignIn) -> HttpResponse:
    if pending.back:
        return redirect(pending.back)
    if pending.client.grants.exists():
        return redirect("signed_in")
    return _failed(request, _("This address has expired or was used. Ask again."), "")


def _redirect_uri(request: HttpRequest) -> str:
    return site_url.absolute(reverse("oauth_callback"), request)


def _failed(request: HttpRequest, advice: str, back: str) -> HttpResponse:
    context = {"title": _("The sign-in did not work"), "advice": advice, "back": back}
    return render(request, "error.html", context, status=400)
