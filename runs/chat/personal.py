"""What a GPT keeps about the person who is asking: memories, permissions and sign-ins."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from builder.functions.models import Grant
from runs.chat.seats import Seat
from runs.engine.models import Conversation
from runs.tools.models import Memory, Permit


def own(request: HttpRequest, pk: str) -> HttpResponse:
    return _dialog(request, Seat.own(request, pk, Conversation.Kind.CHAT))


@login_not_required
def shared(request: HttpRequest, token: str) -> HttpResponse:
    return _dialog(request, Seat.linked(request, token))


def _dialog(request: HttpRequest, seat: Seat) -> HttpResponse:
    """POST deletes one row, or all of one kind."""
    gpt, person = seat.gpt, seat.new_conversation().person.fields
    specs = [gpt.spec, *([gpt.published.spec] if gpt.published else [])]
    hosts = {function.id: function.host for spec in specs for function in spec.functions}
    kept: dict[str, Any] = {
        "memories": Memory.objects.filter(gpt=gpt, **person).order_by("-pk"),
        "permits": Permit.objects.filter(gpt=gpt, **person).order_by("pk"),
        "grants": Grant.objects.filter(function__in=hosts, **person).order_by("pk"),
    }
    for kind in kept.keys() & request.POST.keys():
        which = request.POST[kind]
        (kept[kind].filter(pk=which[:18]) if which.isdecimal() else kept[kind].all()).delete()
    kept["grants"] = [(grant.pk, hosts[grant.function]) for grant in kept["grants"]]
    return render(request, "chat/personal.html", kept)
