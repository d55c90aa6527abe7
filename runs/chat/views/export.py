"""A person's conversations: finding them, taking them away, and deleting the account."""

import zipfile
from collections.abc import Iterator
from tempfile import TemporaryFile

from django.contrib.auth import logout
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from builder.accounts.models import User
from builder.accounts.requests import UserRequest, error_response
from builder.gpts import cleanup
from builder.gpts.models import GPT
from builder.knowledge.models import Document, Index
from builder.lib import database
from runs.chat import visitors
from runs.chat.sessions import ChatSession
from runs.engine import deletion, queries, specs
from runs.engine.models import Conversation, Message


@login_not_required
def search(request: HttpRequest) -> HttpResponse:
    token = request.GET.get("link")
    return render(
        request, "chat/older.html", {"seat": token and ChatSession.linked(request, token)}
    )


@login_not_required
def markdown(request: HttpRequest, pk: str) -> HttpResponse:
    found = get_object_or_404(Conversation.objects.readable_by(visitors.actor(request)), pk=pk)
    name = content_disposition_header(True, f"{_stem(found)}.md") or ""
    text = _written(found, queries.load_branch(found, found.leaf_id))
    return HttpResponse(text, "text/markdown; charset=utf-8", headers={"Content-Disposition": name})


def export_all(request: UserRequest) -> FileResponse:
    """Every message of every branch, in the order that they were written, with their files."""
    file = TemporaryFile()  # noqa: SIM115
    kinds = (Conversation.Kind.CHAT, Conversation.Kind.API)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for found in Conversation.objects.filter(user=request.user, kind__in=kinds).iterator():
            folder = f"{found.created_at:%Y-%m-%d} {_stem(found)} {found.pk[-6:]}"
            said = list(found.messages.order_by("created_at").select_related("run"))
            archive.writestr(f"{folder}/conversation.md", _written(found, said))
            for number, kept in enumerate(found.files.all(), 1):
                name = kept.name.replace("\\", "/").rpartition("/")[2]
                with kept.file.open("rb") as source:
                    archive.writestr(f"{folder}/{number} {name}", source.read())
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename="conversations.zip")


@require_POST
def delete_account(request: UserRequest) -> HttpResponse:
    user = request.user
    if not user.check_password(request.POST.get("password", "")):
        return error_response(_("That is not your password."))
    with transaction.atomic():
        database.hold("users")
        other_admins = User.objects.active_admins().exclude(pk=user.pk)
        if user.is_staff and User.objects.count() > 1 and not other_admins.exists():
            return error_response(_("You are the only admin. Make someone else an admin first."))
        # From here on, nothing new is made in its name, and it counts as no admin.
        User.objects.filter(pk=user.pk).update(is_active=False)
    deletion.delete_conversations(Conversation.objects.filter(user=user))
    for gpt in GPT.objects.filter(owner=user):
        cleanup.delete(gpt)
    with transaction.atomic():
        documents = Document.objects.filter(content__owner=user)
        documents.update(purpose="")
        documents.discard()
        user.delete()
        specs.forget_unused()
    Index.wipe_traces()
    logout(request)
    return HttpResponseClientRedirect(reverse("sign_in"))


def _stem(conversation: Conversation) -> str:
    return slugify(conversation.title, allow_unicode=True)[:60] or "conversation"


def _written(conversation: Conversation, said: list[Message]) -> str:
    def blocks() -> Iterator[str]:
        yield f"# {conversation.title or conversation.pk}"
        for message in said:
            yield f"## {_('You') if message.role == Message.Role.USER else 'GPT'}"
            yield message.text
            yield from (f"- {file.name}" for file in message.files.all())
            for source in message.run.cited.all() if message.has_run else []:
                page = _("page %(number)s") % {"number": source.page} if source.page else ""
                yield f"[{source.number}] {source.name} {source.url or page}".strip()

    return "\n\n".join(filter(None, blocks())) + "\n"
