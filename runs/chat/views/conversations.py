"""Stored conversations: opening, finding, renaming, exporting and deleting one."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from builder.accounts.requests import embeddable, error_response
from builder.lib.text import storable
from runs.chat import display, export, sessions, visitors
from runs.chat.views.common import is_showing, readable_conversation, render_chat
from runs.engine import commands, queries

MAX_TITLE_LENGTH = 200


@embeddable
@require_safe
def show(request: HttpRequest, pk: str) -> HttpResponse:
    conversation = readable_conversation(request, pk)
    if not queries.is_visible(conversation, visitors.actor(request)):
        thread = display.view_conversation(conversation)
        context = {"conversation": conversation, "thread": thread, "closed": True}
        return render(request, "chat/closed.html", context)
    session = sessions.continuing(request, conversation)
    return render_chat(request, session, conversation, session.template)


@embeddable
def search(request: HttpRequest) -> HttpResponse:
    """The sidebar's entries that match what was typed in its search box."""
    token = request.GET.get("link")
    session = sessions.of_page(request, token) if token else None
    return render(request, "chat/older.html", {"chat": session})


@embeddable
def older(request: HttpRequest, pk: str) -> HttpResponse:
    """The sidebar's entries after this one."""
    last = readable_conversation(request, pk)
    session = sessions.continuing(request, last) if last.visitor else None
    return render(request, "chat/older.html", {"chat": session, "last": last})


@embeddable
@require_POST
def rename(request: HttpRequest, pk: str) -> HttpResponse:
    conversation = readable_conversation(request, pk)
    title = " ".join(storable(request.POST.get("title", "")).split())
    if not title:
        return error_response(_("A conversation needs a title."))
    if len(title) > MAX_TITLE_LENGTH:
        message = _("A title may have up to %(limit)s characters.")
        return error_response(message % {"limit": MAX_TITLE_LENGTH})
    conversation.title = title
    conversation.save(update_fields=["title"])
    context = {"entry": conversation, "current": is_showing(request, pk)}
    return render(request, "chat/entry.html", context)


@embeddable
def download(request: HttpRequest, pk: str) -> HttpResponse:
    """The branch that is shown, as Markdown."""
    conversation = readable_conversation(request, pk)
    text = export.as_markdown(conversation, queries.load_branch(conversation, conversation.leaf_id))
    disposition = content_disposition_header(True, f"{export.file_stem(conversation)}.md") or ""
    headers = {"Content-Disposition": disposition}
    return HttpResponse(text, "text/markdown; charset=utf-8", headers=headers)


@embeddable
@require_POST
def delete(request: HttpRequest, pk: str) -> HttpResponse:
    conversation = readable_conversation(request, pk)
    next_path = reverse("home")
    if queries.is_visible(conversation, visitors.actor(request)):
        next_path = sessions.continuing(request, conversation).path
    commands.delete_conversation(conversation)
    if is_showing(request, pk):
        return HttpResponseClientRedirect(next_path)
    return HttpResponse()
