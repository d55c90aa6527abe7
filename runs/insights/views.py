"""What happens through a GPT's links, for its owner. Signed-in people's chats stay their own."""

from datetime import date, timedelta
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.translation import gettext as _

from builder.accounts.requests import UserRequest
from builder.flows.defaults import SEARCH_KNOWLEDGE
from builder.gpts.views.access import owned
from builder.ledger.models import TOKENS, Entry
from runs.engine.models import Conversation, Run, Step
from runs.tools.base import ToolKind

DAYS = 30
SHOWN = 20


def overview(request: UserRequest, pk: str) -> HttpResponse:
    gpt, chosen = owned(request, pk), request.GET.get("link", "")
    link = gpt.links.filter(pk=chosen[:9]).first() if chosen.isdecimal() else None
    days = [timezone.now().date() - timedelta(n) for n in reversed(range(DAYS))]
    talks = Conversation.objects.filter(gpt=gpt, kind=Conversation.Kind.CHAT)
    talks = talks.filter(link=link) if link else talks
    runs = Run.objects.filter(conversation__in=talks, created_at__date__gte=days[0])
    recent = Entry.objects.filter(gpt_id=gpt.pk, day__gte=days[0])
    entries = recent.filter(channel=Conversation.Kind.CHAT)
    elsewhere = recent.exclude(channel=Conversation.Kind.CHAT)
    if link:
        entries = entries.filter(link_id=link.pk)
    readable = runs.exclude(conversation__link=None).select_related("answer__parent")
    readable = readable.order_by("-created_at")
    searches = Step.objects.filter(
        tool_kind=ToolKind.BUILT_IN, name=SEARCH_KNOWLEDGE, status=Step.Status.DONE
    )
    searched = readable.filter(status=Run.Status.DONE, pk__in=searches.values("run"))
    held = talks.exclude(link=None).order_by("-updated_at")
    context = {
        "gpt": gpt,
        "link": link,
        "links": gpt.links.order_by("pk"),
        "days": days,
        "plots": [
            _plot(
                _("Conversations"),
                entries.filter(event=Entry.Event.CONVERSATION),
                Count("pk"),
                days,
            ),
            _plot(_("Tokens"), entries, TOKENS, days),
            _plot(_("Failures"), entries.filter(event=Entry.Event.FAILURE), Count("pk"), days),
        ],
        "other_tokens": 0 if link else elsewhere.aggregate(tokens=TOKENS)["tokens"],
        "thumbs": runs.aggregate(
            up=Count("pk", filter=Q(rating=1)), down=Count("pk", filter=Q(rating=-1))
        ),
        "disliked": readable.filter(rating=-1)[:SHOWN],
        # A search by meaning always has a nearest passage, so the answer is the better judge.
        "unanswered": searched.filter(cited=None)[:SHOWN],
        "page": Paginator(held, SHOWN).get_page(request.GET.get("page")),
    }
    return render(request, "insights/overview.html", context)


def read(request: UserRequest, pk: str) -> HttpResponse:
    found = get_object_or_404(Conversation, pk=pk, link__gpt__owner=request.user)
    said = found.messages.select_related("run").order_by("created_at")
    return render(request, "insights/conversation.html", {"talk": found, "said": said})


def _plot(title: str, rows: QuerySet[Entry], figure: Any, days: list[date]) -> dict[str, Any]:
    found = dict(rows.values("day").annotate(figure=figure).values_list("day", "figure"))
    values = [found.get(day) or 0 for day in days]
    bars = [
        {
            "day": day,
            "value": value,
            "x": 8 * n,
            "height": max(round(60 * value / (max(values) or 1)), 1),
        }
        for n, (day, value) in enumerate(zip(days, values, strict=True))
    ]
    return {"title": title, "total": sum(values), "bars": bars}
