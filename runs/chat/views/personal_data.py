"""What GPTs keep about the person who is asking: memories, permissions and sign-ins."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from builder.accounts.models import Asker
from builder.accounts.requests import UserRequest
from builder.functions.models import Grant
from builder.gpts.models import GPT, Version
from builder.gpts.spec import Spec
from runs.chat.sessions import ChatSession
from runs.engine.models import Conversation
from runs.tools.models import Memory, Permit


def own(request: HttpRequest, pk: str) -> HttpResponse:
    return _of_seat(request, ChatSession.own(request, pk, Conversation.Kind.CHAT))


@login_not_required
def shared(request: HttpRequest, token: str) -> HttpResponse:
    return _of_seat(request, ChatSession.linked(request, token))


def everywhere(request: UserRequest) -> HttpResponse:
    """Of every GPT, so also of those that the person can no longer open."""
    asker = Asker(request.user.pk)
    hosts = {}
    for function in Grant.objects.filter(**asker.fields).values_list("function", flat=True):
        holder = (
            GPT.objects.filter(draft__functions__icontains=function).first()
            or Version.objects.filter(frozen__functions__icontains=function).last()
        )
        hosts[function] = _hosts([holder.spec] if holder else []).get(function, function)
    return _dialog(request, asker, Q(), hosts, None)


def _of_seat(request: HttpRequest, seat: ChatSession) -> HttpResponse:
    """Of this GPT, and of those that it calls."""
    gpt = seat.gpt
    versions = [gpt.published, seat.link and seat.link.version]
    specs = [gpt.spec, *(version.spec for version in versions if version)]
    gpts = {gpt.pk}
    while called := {f.called_gpt for s in specs for f in s.functions if f.called_gpt} - gpts:
        gpts |= called
        others = GPT.objects.filter(pk__in=called).select_related("published")
        specs += [other.published.spec for other in others if other.published]
    return _dialog(request, seat.new_conversation().asker, Q(gpt__in=gpts), _hosts(specs), gpt.pk)


def _hosts(specs: list[Spec]) -> dict[str, str]:
    return {function.id: function.host for spec in specs for function in spec.functions}


def _dialog(
    request: HttpRequest, asker: Asker, of_gpts: Q, hosts: dict[str, str], gpt_id: str | None
) -> HttpResponse:
    """POST deletes one row, or all of one kind."""
    kept: dict[str, Any] = {
        "memories": Memory.objects.filter(of_gpts, **asker.fields).order_by("-pk"),
        "permits": Permit.objects.filter(of_gpts, **asker.fields).order_by("pk"),
        "grants": Grant.objects.filter(function__in=hosts, **asker.fields).order_by("pk"),
    }
    for kind in kept.keys() & request.POST.keys():
        which = request.POST[kind]
        (kept[kind].filter(pk=which[:18]) if which.isdecimal() else kept[kind].all()).delete()
    others = {row.gpt_id for row in [*kept["memories"], *kept["permits"]]} - {gpt_id}
    names = dict(GPT.objects.filter(pk__in=others).values_list("pk", "published__frozen__name"))
    for kind in ("memories", "permits"):
        kept[kind] = [(row, names.get(row.gpt_id)) for row in kept[kind]]
    kept["grants"] = [(grant.pk, hosts[grant.function]) for grant in kept["grants"]]
    return render(request, "chat/personal.html", kept | {"of_all": gpt_id is None})
