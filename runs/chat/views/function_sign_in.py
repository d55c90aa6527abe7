"""Signing in to a function's OAuth server, from a waiting step, the editor or the API's address."""

import json
import secrets
from contextlib import suppress
from dataclasses import dataclass

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from builder.accounts import site_url, vault
from builder.accounts.models import ApiKey, Asker
from builder.functions import oauth
from builder.functions.caller import FunctionCaller
from builder.gpts.models import Version
from builder.gpts.spec import Spec
from builder.lib import outbound
from runs.chat import sessions, visitors
from runs.engine import commands
from runs.engine.errors import LimitExceeded
from runs.engine.models import Conversation, Step
from runs.engine.sign_in_tickets import SignInTicket

STATE_SECONDS = 1800


@dataclass(frozen=True)
class PendingSignIn:
    """A sign-in that is under way, with the page to go back to and the step that waits for it."""

    client: oauth.OAuthClient
    # Empty for someone who came from a program, and has no page here.
    back: str
    step: Step | None = None


@login_not_required
def begin(request: HttpRequest, **target: str) -> HttpResponse:
    """Sends the person to the function's server to sign in."""
    if "ticket" in target:
        client = _client_for_ticket(target["ticket"])
    else:
        client = _pending_sign_in(request, **target).client
    if not client:
        return _failed(request, _("This address has expired or was used. Ask again."), "")
    # The state is sealed, so nothing is stored, and only we can read the verifier in it.
    verifier = secrets.token_urlsafe(48)
    state = vault.seal(json.dumps([target, verifier])).rstrip("=")
    return HttpResponseRedirect(client.sign_in_url(_redirect_uri(request), state, verifier))


@login_not_required
def callback(request: HttpRequest) -> HttpResponse:
    state = request.GET.get("state", "")
    try:
        target, verifier = json.loads(vault.unseal(state + "=" * (-len(state) % 4), STATE_SECONDS))
        pending = _pending_sign_in(request, **target)
    except (vault.DecryptionFailed, ValueError, TypeError, Http404):
        return _failed(request, _("It has expired, was used, or was begun in another browser."), "")
    code = request.GET.get("code")
    if not code:
        why = request.GET.get("error_description") or request.GET.get("error", "")
        return _failed(request, _("The server said: %(why)s") % {"why": why[:300]}, pending.back)
    try:
        pending.client.sign_in(code, _redirect_uri(request), verifier)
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
    request: HttpRequest, step: str = "", pk: str = "", function: str = "", ticket: str = ""
) -> PendingSignIn:
    """The sign-in for a step, a GPT or a ticket. It is a 404 for all but its own person."""
    if ticket:
        client = _client_for_ticket(ticket)
        if not client:
            raise Http404
        return PendingSignIn(client, "")
    actor = visitors.actor(request)
    if not step:
        if not actor.user:
            raise Http404
        gpt = sessions.signed_in(request, pk, Conversation.Kind.PREVIEW).gpt
        client = _client(gpt.spec, function, gpt.owner_id, Asker(actor.user.pk))
        return PendingSignIn(client, reverse("editor", args=[pk]))
    visible = Step.objects.filter(run__conversation__in=Conversation.objects.visible_to(actor))
    waiting_step = get_object_or_404(visible, pk=step, status=Step.Status.NEEDS_SIGN_IN)
    run = waiting_step.run
    conversation = run.conversation
    # A step of a called GPT has that GPT's version.
    version = waiting_step.version
    spec = version.spec if version else run.spec
    owner_id = version.gpt.owner_id if version else run.owner_id
    if not owner_id:
        raise Http404
    if conversation.is_in_editor:
        back = reverse("editor", args=[conversation.gpt_id])
    else:
        back = reverse("conversation", args=[conversation.pk])
    client = _client(spec, waiting_step.function, owner_id, conversation.asker)
    return PendingSignIn(client, back, waiting_step)


def _client_for_ticket(token: str) -> oauth.OAuthClient | None:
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


def _client(spec: Spec, function_id: str, owner_id: int, asker: Asker) -> oauth.OAuthClient:
    for function in spec.functions:
        if function.id == function_id and function.auth.kind == "oauth":
            return FunctionCaller.of(function, owner_id, asker).oauth
    raise Http404


def _redirect_uri(request: HttpRequest) -> str:
    return site_url.absolute(reverse("oauth_callback"), request)


def _failed(request: HttpRequest, advice: str, back: str) -> HttpResponse:
    context = {"title": _("The sign-in did not work"), "advice": advice, "back": back}
    return render(request, "error.html", context, status=400)
