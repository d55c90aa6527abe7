"""The list of conversations beside a page."""

from dataclasses import dataclass

from runs.engine.models import Actor, Conversation
from runs.engine.session import ChatSession

PAGE_SIZE = 50
MAX_QUERY_LENGTH = 200


@dataclass(frozen=True)
class SidebarPage:
    entries: list[Conversation]
    # The last entry, if older ones follow it.
    more_after: Conversation | None
    query: str


def page_of(
    actor: Actor, session: ChatSession | None, query: str, after: Conversation | None
) -> SidebarPage:
    """The newest of a visitor's chats through a link or, with no link, of a user's own."""
    if session and session.link:
        chats = session.conversations()
    else:
        own = Conversation.objects.readable_by(actor)
        chats = own.filter(link=None, kind=Conversation.Kind.CHAT)
    query = query.strip()[:MAX_QUERY_LENGTH]
    if query:
        chats = chats.containing(query)
    if after:
        chats = chats.filter(updated_at__lt=after.updated_at)
    entries = list(chats.order_by("-updated_at")[: PAGE_SIZE + 1])
    more_after = entries[PAGE_SIZE - 1] if len(entries) > PAGE_SIZE else None
    return SidebarPage(entries[:PAGE_SIZE], more_after, query)
