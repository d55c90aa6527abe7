from typing import Any

from django.db.models import Q
from django.template import Context, Library
from django.urls import reverse

from builder.lib import sql
from runs.chat import cards, markdown, visitors
from runs.engine.models import Conversation, Message
from runs.engine.visibility import RunView

register = Library()
register.filter("markdown", markdown.render)
register.filter(markdown.python)
register.filter(cards.picture_of)
register.filter(cards.title_of)

PAGE = 50
SIBLINGS = """
SELECT id FROM engine_message WHERE parent_id = (SELECT parent_id FROM engine_message WHERE id = %s)
ORDER BY created_at"""


@register.simple_tag
def answer(run: RunView, closed: bool = False) -> str:
    """In a `closed` conversation, citations open nothing."""
    cited = [source for source in run.sources if source.cited]
    urls = {s.number: "" if closed else reverse("source", args=[s.id]) for s in cited}
    return markdown.answer(run.text, urls)


@register.filter
def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{seconds:.1f} s"


@register.filter
def last_heading(trail: str) -> str:
    return trail.rpartition(" › ")[2]


@register.inclusion_tag("chat/entries.html", takes_context=True)
def conversations(context: Context, after: Conversation | None = None) -> dict[str, Any]:
    """The sidebar: through a link, this visitor's conversations there; else the user's own."""
    link = seat.link if (seat := context.get("seat")) else None
    visible = Conversation.objects.readable_by(visitors.actor(context["request"]))
    listed = visible.filter(link=link, kind=Conversation.Kind.CHAT).order_by("-updated_at")
    query = context["request"].GET.get("find", "").strip()[:200]
    if query:
        said = Message.objects.filter(conversation__in=listed, text__icontains=query)
        listed = listed.filter(Q(title__icontains=query) | Q(pk__in=said.values("conversation")))
    if after:
        listed = listed.filter(updated_at__lt=after.updated_at)
    entries = list(listed[: PAGE + 1])
    return {
        "entries": entries[:PAGE],
        "more_after": entries[PAGE - 1] if len(entries) > PAGE else None,
        "conversation": context.get("conversation"),
        "query": query,
    }


@register.inclusion_tag("chat/branches.html", takes_context=True)
def branches(context: Context, message_id: str) -> dict[str, Any]:
    """A page of many messages has looked up all their `siblings` at once."""
    if (siblings := context.get("siblings")) is not None:
        beside = siblings.get(message_id, [])
    else:
        beside = [pk for (pk,) in sql.run(SIBLINGS, message_id)]
    ids = ["", *beside, ""]
    if len(ids) < 4:
        return {"count": 0}
    at = ids.index(message_id)
    return {"count": len(ids) - 2, "number": at, "before": ids[at - 1], "after": ids[at + 1]}
