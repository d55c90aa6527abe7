"""The template tags and filters of the chat page."""

from typing import Any

from django.template import Context, Library
from django.urls import get_script_prefix, reverse

from runs.chat import markdown, sidebar, visitors
from runs.chat.display import RunView
from runs.engine.models import Conversation

register = Library()
register.filter("markdown", markdown.render)
register.filter(markdown.python)


@register.simple_tag
def answer_html(run: RunView, closed: bool = False) -> str:
    """A run's answer, whose citations open their sources unless the conversation is `closed`."""
    urls = {}
    for source in run.sources:
        if source.cited and source.number:
            urls[source.number] = "" if closed else reverse("source", args=[source.id])
    return markdown.answer(run.text, urls)


@register.simple_tag
def is_embedded() -> bool:
    """Whether this is drawn for a chat inside another site. A stream has no request to ask."""
    return get_script_prefix() != "/"


@register.filter
def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s"


@register.filter
def last_heading(trail: str) -> str:
    return trail.rpartition(" › ")[2]


@register.inclusion_tag("chat/entries.html", takes_context=True)
def conversations(context: Context, after: Conversation | None = None) -> dict[str, Any]:
    """The sidebar's entries. Every page has them, so no view passes them in."""
    request = context["request"]
    session = context.get("chat")
    page = sidebar.page_of(visitors.actor(request), session, request.GET.get("find", ""), after)
    return {
        "entries": page.entries,
        "more_after": page.more_after,
        "query": page.query,
        "conversation": context.get("conversation"),
    }
