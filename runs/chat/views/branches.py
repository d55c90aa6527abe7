"""Editing a message, and moving between the branches that this makes."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from builder.accounts.requests import error_response
from runs.chat import visitors
from runs.chat.sessions import ChatSession
from runs.chat.views import conversations
from runs.engine import commands
from runs.engine.models import Conversation, Message, Run


@login_not_required
@require_POST
def reword(request: HttpRequest, pk: str) -> HttpResponse:
    message = _find(request, pk=pk, role=Message.Role.USER)
    seat = ChatSession.of(request, message.conversation)
    text = conversations.typed(request, seat, message.files.exists())
    if not isinstance(text, str):
        return text
    run = conversations.start(request, seat, lambda: commands.edit_message(message, text))
    return conversations.draw(request, seat, message.conversation) if isinstance(run, Run) else run


@login_not_required
@require_POST
def switch(request: HttpRequest, pk: str) -> HttpResponse:
    message = _find(request, pk=pk)
    try:
        commands.switch_branch(message)
    except commands.ConversationBusy as error:
        return error_response(str(error), 409)
    return conversations.draw(
        request, ChatSession.of(request, message.conversation), message.conversation
    )


def _find(request: HttpRequest, **fields: str) -> Message:
    visible = Conversation.objects.visible_to(visitors.actor(request))
    chats = visible.exclude(kind=Conversation.Kind.CHECK)
    return get_object_or_404(Message, conversation__in=chats, **fields)
