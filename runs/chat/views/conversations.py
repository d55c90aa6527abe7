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

from builder.accounts.requests import error_response
from builder.knowledge.problems import UnreadableFile, explain
from builder.lib import sql
from builder.lib.text import storable
from runs.chat import message_text, visitors
from runs.chat.sessions import ChatSession
from runs.engine import attachments, budget, commands, queries, visibility
from runs.engine.models import Conversation, Message, Run

TITLE_LENGTH = 200


def chat(request: HttpRequest, pk: str) -> HttpResponse:
    seat = ChatSession.own(request, pk, Conversation.Kind.CHAT)
    return _page_or_message(request, seat, None) if seat.gpt.published else redirect("editor", pk)


def in_editor(request: HttpRequest, pk: str, kind: str) -> HttpResponse:
    """The preview or the Create tab. Its last conversation is kept until a new one is begun."""
    seat = ChatSession.own(request, pk, kind)
    if request.method == "DELETE":
        seat.conversations().delete()
    return _page_or_message(request, seat, seat.conversations().order_by("updated_at").last())


@login_not_required
def shared(request: HttpRequest, token: str) -> HttpResponse:
    seat = ChatSession.linked(request, token)
    if request.method == "POST" and not seat.actor.visitor:
        return error_response(_("This chat needs cookies. Allow them, and reload the page."))
    return visitors.welcome(request, _page_or_message(request, seat, None))


@login_not_required
@require_safe
def conversation(request: HttpRequest, pk: str) -> HttpResponse:
    found = _find(request, pk)
    if found.is_visible_to(visitors.actor(request)):
        return _page_or_message(request, ChatSession.of(request, found), found)
    context = {"conversation": found, "thread": _thread(found), "closed": True}
    return render(request, "chat/closed.html", context)


@login_not_required
@require_POST
def rename(request: HttpRequest, pk: str) -> HttpResponse:
    found = _find(request, pk)
    found.title = " ".join(storable(request.POST.get("title", "")).split())
    if not found.title:
        return error_response(_("A conversation needs a title."))
    if len(found.title) > TITLE_LENGTH:
        return error_response(
            _("A title may have up to %(limit)s characters.") % {"limit": TITLE_LENGTH}
        )
    found.save(update_fields=["title"])
    return render(request, "chat/entry.html", {"entry": found, "current": _is_open(request, pk)})


@login_not_required
@require_POST
def delete(request: HttpRequest, pk: str) -> HttpResponse:
    found = _find(request, pk)
    is_closed = not found.is_visible_to(visitors.actor(request))
    path = reverse("home") if is_closed else ChatSession.of(request, found).path
    commands.delete(found)
    return HttpResponseClientRedirect(path) if _is_open(request, pk) else HttpResponse()


@login_not_required
def older(request: HttpRequest, pk: str) -> HttpResponse:
    """The sidebar's entries after this one."""
    last = _find(request, pk)
    seat = ChatSession.of(request, last) if last.link_id else None
    return render(request, "chat/older.html", {"seat": seat, "last": last})


def start(request: HttpRequest, seat: ChatSession, queue: Callable[[], Run]) -> Run | HttpResponse:
    """Queues a run if the link's limits allow it, or says why not."""
    try:
        with transaction.atomic():
            if seat.link:
                budget.admit(seat.link, seat.actor.visitor, request.META.get("REMOTE_ADDR", ""))
            return queue()
    except budget.LimitExceeded as error:
        return error_response(str(error), 429)
    except commands.ConversationBusy as error:
        return error_response(str(error), 409)


def _find(request: HttpRequest, pk: str) -> Conversation:
    return get_object_or_404(Conversation.objects.readable_by(visitors.actor(request)), pk=pk)


def _is_open(request: HttpRequest, pk: str) -> bool:
    return pk in request.headers.get("HX-Current-URL", "")


def _page_or_message(
    request: HttpRequest, seat: ChatSession, found: Conversation | None
) -> HttpResponse:
    if request.method == "POST":
        pk = request.POST.get("conversation")
        target = get_object_or_404(seat.conversations(), pk=pk) if pk else seat.new_conversation()
        return _send(request, seat, target)
    return draw(request, seat, found, "panel" if seat.preview else "page")


def draw(
    request: HttpRequest, seat: ChatSession, found: Conversation | None, what: str = "panel"
) -> HttpResponse:
    thread = _thread(found) if found else []
    siblings = queries.siblings(found.pk) if found else {}
    context = {"seat": seat, "conversation": found, "thread": thread, "siblings": siblings}
    return render(request, f"chat/{what}.html", context)


def _thread(conversation: Conversation) -> list[Message | visibility.RunView]:
    said = queries.load_branch(conversation, conversation.leaf_id)
    seen = iter(visibility.view_runs([message.run for message in said if message.has_run]))
    return [next(seen) if message.has_run else message for message in said]


def typed(request: HttpRequest, seat: ChatSession, has_files: bool) -> str | HttpResponse:
    text = message_text.read(request)
    if not (text or has_files):
        return error_response(_("Type a message first."))
    limit = message_text.MAX_LENGTH_BY_LINK if seat.link else message_text.MAX_LENGTH
    if problem := message_text.too_long(text, limit):
        return error_response(problem)
    return text


def _send(request: HttpRequest, seat: ChatSession, target: Conversation) -> HttpResponse:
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
        "run": visibility.view_run(run),
    }
    context |= {"siblings": {}, "is_new": is_new}
    response = render(request, "chat/sent.html", context)
    if seat.preview or _is_open(request, target.pk):
        return response
    return push_url(response, reverse("conversation", args=[target.pk]))


def _with_files(
    request: HttpRequest,
    seat: ChatSession,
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
        outcome = start(request, seat, lambda: commands.send_message(target, text, uploads))
    except budget.LimitExceeded as error:
        outcome = error_response(str(error), 413)
    except UnreadableFile as error:
        outcome = error_response(
            f"{files[len(uploads)].name}: {explain(error.problem, error.detail)}"
        )
    finally:
        if uploads and not isinstance(outcome, Run):
            attachments.discard(uploads)
    return outcome
