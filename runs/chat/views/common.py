"""What the chat's views share: reading a message, explaining a refusal, and drawing a thread."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from builder.accounts.requests import error_response
from builder.lib.text import storable
from runs.chat import display, visitors
from runs.chat.sessions import PageSession
from runs.engine.errors import ConversationBusy, InvalidMessage, LimitExceeded, NoRoomForFiles
from runs.engine.models import Conversation


def explains_refusals(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Turns the engine's refusal of a message into a notice on the page."""

    @wraps(view)
    def explaining(*args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return view(*args, **kwargs)
        except InvalidMessage as error:
            return error_response(str(error), 400)
        except ConversationBusy as error:
            return error_response(str(error), 409)
        except NoRoomForFiles as error:
            return error_response(str(error), 413)
        except LimitExceeded as error:
            return error_response(str(error), 429)

    return explaining


def posted_text(request: HttpRequest) -> str:
    return storable(request.POST.get("text", "")).replace("\r\n", "\n").strip()


def readable_conversation(request: HttpRequest, pk: str) -> Conversation:
    return get_object_or_404(Conversation.objects.readable_by(visitors.actor(request)), pk=pk)


def is_showing(request: HttpRequest, conversation_id: str) -> bool:
    """Whether the page that sent this request shows this conversation."""
    return conversation_id in request.headers.get("HX-Current-URL", "")


def render_chat(
    request: HttpRequest,
    session: PageSession,
    conversation: Conversation | None,
    template: str = "chat/panel.html",
) -> HttpResponse:
    thread = display.view_conversation(conversation) if conversation else []
    context = {"chat": session, "conversation": conversation, "thread": thread}
    return render(request, template, context)
