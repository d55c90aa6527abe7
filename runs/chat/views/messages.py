"""The four ways into a chat. Each draws the page on GET, and sends a message on POST."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django_htmx.http import push_url

from builder.accounts.requests import embeddable, error_response
from runs.chat import display, sessions, visitors
from runs.chat.sessions import PageSession
from runs.chat.views.common import explains_refusals, is_showing, posted_text, render_chat
from runs.engine.models import Conversation


def chat(request: HttpRequest, pk: str) -> HttpResponse:
    """A signed-in person's chat with a published GPT."""
    session = sessions.signed_in(request, pk, Conversation.Kind.CHAT)
    if not session.gpt.published:
        return redirect("editor", pk)
    if request.method == "POST":
        return send(request, session)
    return render_chat(request, session, None, session.template)


def in_editor(request: HttpRequest, pk: str, kind: str) -> HttpResponse:
    """The preview or the Create tab. Its last conversation is kept until a new one is begun."""
    session = sessions.signed_in(request, pk, kind)
    if request.method == "POST":
        return send(request, session)
    if request.method == "DELETE":
        session.conversations().delete()
    return render_chat(request, session, session.conversations().order_by("updated_at").last())


def visitor_preview(request: HttpRequest, pk: str) -> HttpResponse:
    """A builder's chat with the draft, on the page that a link would show."""
    session = sessions.as_visitor(request, pk)
    if request.method == "POST":
        return send(request, session)
    return render_chat(request, session, None, session.template)


@embeddable
def shared(request: HttpRequest, token: str) -> HttpResponse:
    """A visitor's chat through a link."""
    session = sessions.by_link(request, token)
    if request.method != "POST":
        return visitors.with_cookie(request, render_chat(request, session, None, session.template))
    if not session.actor.visitor:
        return error_response(_("This chat needs cookies. Allow them, and reload the page."))
    return visitors.with_cookie(request, send(request, session))


@explains_refusals
def send(request: HttpRequest, session: PageSession) -> HttpResponse:
    """Sends the posted message, and returns it with an empty answer that opens its own stream."""
    conversation_id = request.POST.get("conversation")
    if conversation_id:
        conversation = get_object_or_404(session.conversations(), pk=conversation_id)
    else:
        conversation = session.new_conversation()
    run = session.send(conversation, posted_text(request), request.FILES.getlist("files"))
    assert run.answer.parent
    context = {
        "chat": session,
        "conversation": conversation,
        "is_new": not conversation_id,
        "message": display.view_question(run.answer.parent),
        "run": display.view_run(run),
    }
    response = render(request, "chat/sent.html", context)
    if session.is_in_editor or is_showing(request, conversation.pk):
        return response
    return push_url(response, reverse("conversation", args=[conversation.pk]))
