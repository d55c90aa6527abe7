"""A chat session for a browser: it is read from the request, and knows its pages' addresses."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.http import Http404, HttpRequest
from django.urls import reverse

from builder.gpts.models import STAND_IN_PREFIX
from runs.chat import visitors
from runs.engine.models import Conversation
from runs.engine.session import ChatNotFound, ChatSession


class PageSession(ChatSession):
    """A `ChatSession` as templates use it."""

    @property
    def path(self) -> str:
        """The address at which a new conversation starts."""
        if self.is_visitor_preview:
            return reverse("visitor_preview", args=[self.gpt.pk])
        if self.link:
            return self.link.path
        # The editor's tabs are named as their kinds of conversation are.
        url_name = self.kind if self.is_in_editor else "chat"
        return reverse(url_name, args=[self.gpt.pk])

    @property
    def template(self) -> str:
        """The template that draws the whole chat."""
        if self.is_in_editor:
            return "chat/panel.html"
        if self.is_visitor_preview:
            return "chat/visitor_preview.html"
        return "chat/page.html"

    @property
    def personal_data_path(self) -> str:
        if self.is_visitor_preview:
            return reverse("visitor_preview_personal", args=[self.gpt.pk])
        if self.link:
            return reverse("shared_personal", args=[self.link.token])
        return reverse("personal", args=[self.gpt.pk])


def signed_in(request: HttpRequest, gpt_id: str, kind: str) -> PageSession:
    with _or_404():
        return PageSession.signed_in(visitors.actor(request), gpt_id, kind)


def by_link(request: HttpRequest, token: str) -> PageSession:
    with _or_404():
        return PageSession.by_link(visitors.actor(request), token)


def as_visitor(request: HttpRequest, gpt_id: str) -> PageSession:
    return signed_in(request, gpt_id, Conversation.Kind.VISITOR_PREVIEW)


def of_page(request: HttpRequest, token: str) -> PageSession:
    """The session of a visitor's page, by the token of its link or of a preview's stand-in."""
    if token.startswith(STAND_IN_PREFIX):
        return as_visitor(request, token.removeprefix(STAND_IN_PREFIX))
    return by_link(request, token)


def continuing(request: HttpRequest, conversation: Conversation) -> PageSession:
    with _or_404():
        return PageSession.continuing(visitors.actor(request), conversation)


@contextmanager
def _or_404() -> Iterator[None]:
    try:
        yield
    except ChatNotFound:
        raise Http404 from None
