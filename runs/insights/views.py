"""What happens through a GPT's links, for its owner. Signed-in people's chats stay their own."""

from datetime import date, timedelta
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from builder.accounts.requests import UserRequest
from builder.flows.defaults import SEARCH_KNOWLEDGE
from builder.gpts.views.access import owned
from builder.ledger.models import TOKENS, Entry, today
from runs.engine import citations
from runs.engine.models import Conversation, Run, Step
from runs.tools.base import ToolKind

DAYS = 30
SHOWN = 20
BAR_WIDTH = 8
PLOT_HEIGHT = 60


def overview(request: UserRequest, pk: str) -> HttpResponse:
    """The last days of a GPT's chats: all of them, or those through one link."""
    gpt = owned(request, pk)
    link_id = request.GET.get("link", "")
    link = gpt.links.filter(pk=link_id[:9]).first() if link_id.isdecimal() else None
    days = [today() - timedelta(days_ago) for days_ago in reversed(range(DAYS))]
    chats = Conversation.objects.filter(gpt=gpt, kind=Conversation.Kind.CHAT)
    entries = Entry.objects.filter(gpt_id=gpt.pk, day__gte=days[0])
    chat_entries = entries.filter(channel=Conversation.Kind.CHAT)
    other_tokens = 0
    if link:
        chats = chats.filter(link=link)
        chat_entries = chat_entries.filter(link_id=link.pk)
    else:
        other_entries = entries.exclude(channel=Conversation.Kind.CHAT)
        other_tokens = other_entries.aggregate(tokens=TOKENS)["tokens"]
    runs = Run.objects.filter(conversation__in=chats, created_at__date__gte=days[0])
    visitors_runs = runs.exclude(conversation__link=None).select_related("answer__parent")
    visitors_runs = visitors_runs.order_by("-created_at")
    visitors_chats = chats.exclude(link=None).order_by("-updated_at")
    plots = _plots(chat_entries, days)
    page = Paginator(visitors_chats, SHOWN).get_page(request.GET.get("page"))
    context = {
        "gpt": gpt,
        "link": link,
        "links": gpt.links.order_by("pk"),
        "days": days,
        "is_used": bool(page or other_tokens) or any(plot["total"] for plot in plots),
        "plots": plots,
        "other_tokens": other_tokens,
        "thumbs": runs.aggregate(
            up=Count("pk", filter=Q(rating=1)), down=Count("pk", filter=Q(rating=-1))
        ),
        "disliked": visitors_runs.filter(rating=-1)[:SHOWN],
        "unanswered": _unanswered(visitors_runs)[:SHOWN],
        "page": page,
    }
    return render(request, "insights/overview.html", context)


def read(request: UserRequest, pk: str) -> HttpResponse:
    """A visitor's conversation, for the GPT's owner."""
    conversation = get_object_or_404(Conversation, pk=pk, link__gpt__owner=request.user)
    thread = conversation.messages.select_related("run").order_by("created_at")
    return render(request, "insights/conversation.html", {"shown": conversation, "thread": thread})


def _unanswered(runs: QuerySet[Run]) -> QuerySet[Run]:
    """The runs that searched the knowledge and cite nothing.

    A search by meaning always has a nearest passage, so the answer is the better judge.
    """
    searches = Step.objects.filter(
        tool_kind=ToolKind.BUILT_IN, name=SEARCH_KNOWLEDGE, status=Step.Status.DONE
    )
    searched = runs.filter(status=Run.Status.DONE, pk__in=searches.values("run"))
    return citations.never_citing(searched)


def _plots(entries: QuerySet[Entry], days: list[date]) -> list[dict[str, Any]]:
    conversations = entries.filter(event=Entry.Event.CONVERSATION)
    failures = entries.filter(event=Entry.Event.FAILURE)
    return [
        _plot(_("Conversations"), conversations, Count("pk"), days),
        _plot(_("Tokens"), entries, TOKENS, days),
        _plot(_("Failed answers"), failures, Count("pk"), days),
    ]


def _plot(title: str, entries: QuerySet[Entry], figure: Any, days: list[date]) -> dict[str, Any]:
    """A bar chart of one aggregate by day, for the template to draw."""
    by_day = dict(entries.values("day").annotate(figure=figure).values_list("day", "figure"))
    values = [by_day.get(day) or 0 for day in days]
    highest = max(values) or 1
    bars = []
    for position, (day, value) in enumerate(zip(days, values, strict=True)):
        height = max(round(PLOT_HEIGHT * value / highest), 1)
        bars.append({"day": day, "value": value, "x": BAR_WIDTH * position, "height": height})
    return {"title": title, "total": sum(values), "bars": bars}
