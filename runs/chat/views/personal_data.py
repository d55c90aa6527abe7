"""What GPTs keep about the person who is asking: memories, permissions and sign-ins."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from builder.accounts.models import Asker
from builder.accounts.requests import UserRequest, embeddable
from builder.functions.models import Grant
from builder.gpts.models import GPT, Version
from builder.gpts.spec import Spec
from runs.chat import sessions
from runs.engine.models import Conversation
from runs.engine.session import ChatSession
from runs.tools.models import Memory, Permit


def own(request: HttpRequest, pk: str) -> HttpResponse:
    return _of_session(request, sessions.signed_in(request, pk, Conversation.Kind.CHAT))


@embeddable
def shared(request: HttpRequest, token: str) -> HttpResponse:
    return _of_session(request, sessions.by_link(request, token))


def in_visitor_preview(request: HttpRequest, pk: str) -> HttpResponse:
    return _of_session(request, sessions.as_visitor(request, pk))


def everywhere(request: UserRequest) -> HttpResponse:
    """What every GPT keeps about the user, including those that they can no longer open."""
    asker = Asker(request.user.pk)
    hosts = {}
    for function in Grant.objects.filter(**asker.fields).values_list("function", flat=True):
        holder = (
            GPT.objects.filter(draft__functions__icontains=function).first()
            or Version.objects.filter(frozen__functions__icontains=function).last()
        )
        hosts[function] = _hosts([holder.spec] if holder else []).get(function, function)
    return _dialog(request, asker, Q(), hosts, None)


def _of_session(request: HttpRequest, session: ChatSession) -> HttpResponse:
    """What this GPT keeps, and those that it calls."""
    gpt = session.gpt
    specs = [gpt.spec]
    if gpt.published:
        specs.append(gpt.published.spec)
    if session.link and session.link.version:
        specs.append(session.link.version.spec)
    gpt_ids = {gpt.pk}
    while new_ids := _called_gpts(specs) - gpt_ids:
        gpt_ids |= new_ids
        called = GPT.objects.filter(pk__in=new_ids).select_related("published")
        specs += [other.published.spec for other in called if other.published]
    asker = session.new_conversation().asker
    return _dialog(request, asker, Q(gpt__in=gpt_ids), _hosts(specs), gpt.pk)


def _called_gpts(specs: list[Spec]) -> set[str]:
    functions = [function for spec in specs for function in spec.functions]
    return {function.called_gpt for function in functions if function.called_gpt}


def _hosts(specs: list[Spec]) -> dict[str, str]:
    """The host of each function, by its id."""
    return {function.id: function.host for spec in specs for function in spec.functions}


def _dialog(
    request: HttpRequest, asker: Asker, of_gpts: Q, hosts: dict[str, str], gpt_id: str | None
) -> HttpResponse:
    """The About you dialog. A POST first deletes one row, or all of one kind."""
    kept: dict[str, Any] = {
        "memories": Memory.objects.filter(of_gpts, **asker.fields).order_by("-pk"),
        "permits": Permit.objects.filter(of_gpts, **asker.fields).order_by("pk"),
        "grants": Grant.objects.filter(function__in=hosts, **asker.fields).order_by("pk"),
    }
    for kind in kept.keys() & request.POST.keys():
        chosen = request.POST[kind]
        rows = kept[kind].all()
        if chosen.isdecimal():
            rows = rows.filter(pk=chosen[:18])
        rows.delete()
    others = {row.gpt_id for row in [*kept["memories"], *kept["permits"]]} - {gpt_id}
    names = dict(GPT.objects.filter(pk__in=others).values_list("pk", "published__frozen__name"))
    for kind in ("memories", "permits"):
        kept[kind] = [(row, names.get(row.gpt_id)) for row in kept[kind]]
    kept["grants"] = [(grant.pk, hosts[grant.function]) for grant in kept["grants"]]
    return render(request, "chat/personal.html", kept | {"of_all": gpt_id is None})
