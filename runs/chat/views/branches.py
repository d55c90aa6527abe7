"""Editing a message, and moving between the branches that this makes."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from builder.accounts.requests import embeddable
from runs.chat import sessions, visitors
from runs.chat.views.common import explains_refusals, posted_text, render_chat
from runs.engine import commands
from runs.engine.models import Conversation, Message


@embeddable
@require_POST
@explains_refusals
def edit(request: HttpRequest, pk: str) -> HttpResponse:
    message = _visible_message(request, pk=pk, role=Message.Role.USER)
    session = sessions.continuing(request, message.conversation)
    session.edit(message, posted_text(request))
    return render_chat(request, session, message.conversation)


@embeddable
@require_POST
@explains_refusals
def switch(request: HttpRequest, pk: str) -> HttpResponse:
    message = _visible_message(request, pk=pk)
    commands.switch_branch(message)
    session = sessions.continuing(request, message.conversation)
    return render_chat(request, session, message.conversation)


def _visible_message(request: HttpRequest, **fields: str) -> Message:
    visible = Conversation.objects.visible_to(visitors.actor(request))
    chats = visible.exclude(kind=Conversation.Kind.CHECK)
    return get_object_or_404(Message, conversation__in=chats, **fields)
