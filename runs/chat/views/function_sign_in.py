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
from runs.chat import visitors
from runs.chat.sessions import ChatSession
from runs.engine import budget, commands
from runs.engine.models import Conversation, Step
from runs.engine.sign_in_tickets import SignInTicket

SECONDS = 1800


@dataclass(frozen=True)
class PendingSignIn:
    client: oauth.OAuthClient
    # Empty for someone who came from a program, and has no page here.
    back: str
    step: Step | None = None


@login_not_required
def begin(request: HttpRequest, **target: str) -> HttpResponse:
    """The state is sealed, so nothing is stored, and only we can read the verifier in it."""
    if "ticket" in target:
        client = _of_ticket(target["ticket"])
    else:
        client = _errand(request, **target).client
    if not client:
        return _failed(request, _("This address has expired or was used. Ask again."), "")
    verifier = secrets.token_urlsafe(48)
    state = vault.seal(json.dumps([target, verifier])).rstrip("=")
    return HttpResponseRedirect(client.sign_in_url(_uri(request), state, verifier))


@login_not_required
def callback(request: HttpRequest) -> HttpResponse:
    state = request.GET.get("state", "")
    try:
        target, verifier = json.loads(vault.unseal(state + "=" * (-len(state) % 4), SECONDS))
        errand = _errand(request, **target)
    except (vault.DecryptionFailed, ValueError, TypeError, Http404):
        return _failed(request, _("It has expired, was used, or was begun in another browser."), "")
    if not (code := request.GET.get("code")):
        why = request.GET.get("error_description") or request.GET.get("error", "")
        return _failed(request, _("The server said: %(why)s") % {"why": why[:300]}, errand.back)
    try:
        errand.client.sign_in(code, _uri(request), verifier)
    except outbound.RequestFailed as error:
        return _failed(request, str(error), errand.back)
    if step := errand.step:
        # If the link is busy, the card stays, to be answered again.
        with suppress(budget.LimitExceeded):
            commands.resolve_step(step, step.attempts, "allow")
    return redirect(errand.back or "signed_in")


@login_not_required
def done(request: HttpRequest) -> HttpResponse:
    return render(request, "chat/signed_in.html")


def _errand(
    request: HttpRequest, step: str = "", pk: str = "", function: str = "", ticket: str = ""
) -> PendingSignIn:
    """Only for the person whose conversation, GPT or ticket it is, which ties the state to them."""
    if ticket:
        if not (client := _of_ticket(ticket)):
            raise Http404
        return PendingSignIn(client, "")
    actor = visitors.actor(request)
    if not step:
        if not actor.user:
            raise Http404
        gpt = ChatSession.own(request, pk, Conversation.Kind.PREVIEW).gpt
        client = _client(gpt.spec, function, gpt.owner_id, Asker(actor.user.pk))
        return PendingSignIn(client, reverse("editor", args=[pk]))
    visible = Step.objects.filter(run__conversation__in=Conversation.objects.visible_to(actor))
    asked = get_object_or_404(visible, pk=step, status=Step.Status.SIGN_IN)
    run, conversation = asked.run, asked.run.conversation
    version = asked.version
    spec, owner_id = (version.spec, version.gpt.owner_id) if version else (run.spec, run.owner_id)
    if not owner_id:
        raise Http404
    page = (
        ("editor", conversation.gpt_id)
        if conversation.preview
        else ("conversation", conversation.pk)
    )
    client = _client(spec, asked.function, owner_id, conversation.asker)
    return PendingSignIn(client, reverse(page[0], args=[page[1]]), asked)


def _of_ticket(token: str) -> oauth.OAuthClient | None:
    """A ticket is used up by a sign-in, so a second holder cannot put theirs in its place."""
    if not (ticket := SignInTicket.read(token)):
        return None
    version = Version.objects.filter(pk=ticket.version_id).first()
    keys = ApiKey.objects.filter(user=ticket.asker.user_id or 0, user__is_active=True)
    if ticket.asker.api_key_id:
        keys = keys.filter(pk=ticket.asker.api_key_id)
    if not (version and keys.exists()):
        return None
    client = _client(version.spec, ticket.function, version.gpt.owner_id, ticket.asker)
    return None if client.grants.exists() else client


def _client(spec: Spec, function_id: str, owner_id: int, asker: Asker) -> oauth.OAuthClient:
    for function in spec.functions:
        if function.id == function_id and function.auth.kind == "oauth":
            return FunctionCaller.of(function, owner_id, asker).oauth
    raise Http404


def _uri(request: HttpRequest) -> str:
    return site_url.absolute(reverse("oauth_callback"), request)


def _failed(request: HttpRequest, advice: str, back: str) -> HttpResponse:
    context = {"title": _("The sign-in did not work"), "advice": advice, "back": back}
    return render(request, "error.html", context, status=400)
