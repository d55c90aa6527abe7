"""Conversations: their pages, and sending a message."""

from collections.abc import Callable

from django.contrib.auth.decorators import login_not_required
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect, push_url

from builder.accounts.requests import refusal
from builder.knowledge.problems import Unreadable, explain
from builder.lib import sql
from builder.lib.text import storable
from runs.chat import message_text, visitors
from runs.chat.sessions import Seat
from runs.engine import attachments, budget, commands, queries, visibility
from runs.engine.models import Conversation, Message, Run

TITLE_LENGTH = 200


def chat(request: HttpRequest, pk: str) -> HttpResponse:
    seat = Seat.own(request, pk, Conversation.Kind.CHAT)
    return _page_or_message(request, seat, None) if seat.gpt.published else redirect("editor", pk)


def in_editor(request: HttpRequest, pk: str, kind: str) -> HttpResponse:
    """The preview or the Create tab. Its last conversation is kept until a new one is begun."""
    seat = Seat.own(request, pk, kind)
    if request.method == "DELETE":
        seat.conversations().delete()
    return _page_or_message(request, seat, seat.conversations().order_by("updated_at").last())


@login_not_required
def shared(request: HttpRequest, token: str) -> HttpResponse:
    seat = Seat.linked(request, token)
    if request.method == "POST" and not seat.actor.visitor:
        return refusal(_("This chat needs cookies. Allow them, and reload the page."))
    return visitors.welcome(request, _page_or_message(request, seat, None))


@login_not_required
@require_safe
def conversation(request: HttpRequest, pk: str) -> HttpResponse:
    found = _find(request, pk)
    if found.is_visible_to(visitors.actor(request)):
        return _page_or_message(request, Seat.of(request, found), found)
    context = {"conversation": found, "thread": _thread(found), "closed": True}
    return render(request, "chat/closed.html", context)


@login_not_required
@require_POST
def rename(request: HttpRequest, pk: str) -> HttpResponse:
    found = _find(request, pk)
    found.title = " ".join(storable(request.POST.get("title", "")).split())
    if not found.title:
        return refusal(_("A conversation needs a title."))
    if len(found.title) > TITLE_LENGTH:
        return refusal(_("A title may have up to %(limit)s characters.") % {"limit": TITLE_LENGTH})
    found.save(update_fields=["title"])
    return render(request, "chat/entry.html", {"entry": found, "current": _is_open(request, pk)})


@login_not_required
@require_POST
def delete(request: HttpRequest, pk: str) -> HttpResponse:
    found = _find(request, pk)
    is_closed = not found.is_visible_to(visitors.actor(request))
    path = reverse("home") if is_closed else Seat.of(request, found).path
    commands.delete(found)
    return HttpResponseClientRedirect(path) if _is_open(request, pk) else HttpResponse()


@login_not_required
def older(request: HttpRequest, pk: str) -> HttpResponse:
    """The sidebar's entries after this one."""
    last = _find(request, pk)
    seat = Seat.of(request, last) if last.link_id else None
    return render(request, "chat/older.html", {"seat": seat, "last": last})


def start(request: HttpRequest, seat: Seat, queue: Callable[[], Run]) -> Run | HttpResponse:
    """Queues a run if the link's limits allow it, or says why not."""
    try:
        with transaction.atomic():
            if seat.link:
                budget.admit(seat.link, seat.actor.visitor, request.META.get("REMOTE_ADDR", ""))
            return queue()
    except budget.Limited as error:
        return refusal(str(error), 429)
    except commands.Busy as error:
        return refusal(str(error), 409)


def _find(request: HttpRequest, pk: str) -> Conversation:
    return get_object_or_404(Conversation.objects.readable_by(visitors.actor(request)), pk=pk)


def _is_open(request: HttpRequest, pk: str) -> bool:
    return pk in request.headers.get("HX-Current-URL", "")


def _page_or_message(request: HttpRequest, seat: Seat, found: Conversation | None) -> HttpResponse:
    if request.method == "POST":
        pk = request.POST.get("conversation")
        target = get_object_or_404(seat.conversations(), pk=pk) if pk else seat.new_conversation()
        return _send(request, seat, target)
    return draw(request, seat, found, "panel" if seat.preview else "page")


def draw(
    request: HttpRequest, seat: Seat, found: Conversation | None, what: str = "panel"
) -> HttpResponse:
    thread = _thread(found) if found else []
    siblings = queries.siblings(found.pk) if found else {}
    context = {"seat": seat, "conversation": found, "thread": thread, "siblings": siblings}
    return render(request, f"chat/{what}.html", context)


def _thread(conversation: Conversation) -> list[Message | visibility.SeenRun]:
    said = queries.branch(conversation, conversation.leaf_id)
    seen = iter(visibility.see_all([message.run for message in said if message.has_run]))
    return [next(seen) if message.has_run else message for message in said]


def typed(request: HttpRequest, seat: Seat, has_files: bool) -> str | HttpResponse:
    text = message_text.read(request)
    if not (text or has_files):
        return refusal(_("Type a message first."))
    limit = message_text.LONGEST_BY_LINK if seat.link else message_text.LONGEST
    if problem := message_text.too_long(text, limit):
        return refusal(problem)
    return text


def _send(request: HttpRequest, seat: Seat, target: Conversation) -> HttpResponse:
    files = request.FILES.getlist("files")
    if not isinstance(text := typed(request, seat, bool(files)), str):
        return text
    is_new = target._state.adding
    run = _with_files(request, seat, target, text, files)
    if not isinstance(run, Run):
        return run
    question = run.answer.parent
    assert question
    if not files:
        sql.attach([question], "files", [])
    context = {
        "seat": seat,
        "conversation": target,
        "message": question,
        "run": visibility.see(run),
    }
    context |= {"siblings": {}, "is_new": is_new}
    response = render(request, "chat/sent.html", context)
    if seat.preview or _is_open(request, target.pk):
        return response
    return push_url(response, reverse("conversation", args=[target.pk]))


def _with_files(
    request: HttpRequest,
    seat: Seat,
    target: Conversation,
    text: str,
    files: "list[UploadedFile[bytes]]",
) -> Run | HttpResponse:
    uploads: list[attachments.Upload] = []
    outcome: Run | HttpResponse | None = None
    try:
        attachments.check(target, [file.size or 0 for file in files])
        for file in files:
            uploads.append(attachments.store(target, file, seat.model_sees))
        outcome = start(request, seat, lambda: commands.send(target, text, uploads))
    except budget.Limited as error:
        outcome = refusal(str(error), 413)
    except Unreadable as error:
        outcome = refusal(f"{files[len(uploads)].name}: {explain(error.problem, error.detail)}")
    finally:
        if uploads and not isinstance(outcome, Run):
            attachments.discard(uploads)
    return outcome
