"""Conversations as files that a person can take away."""

import zipfile
from typing import IO

from django.utils.text import slugify
from django.utils.translation import gettext as _

from builder.accounts.models import User
from runs.engine.models import Conversation, Message, Source
from runs.tools.base import ToolKind


def file_stem(conversation: Conversation) -> str:
    return slugify(conversation.title, allow_unicode=True)[:60] or "conversation"


def as_markdown(conversation: Conversation, messages: list[Message]) -> str:
    blocks = [f"# {conversation.title or conversation.pk}"]
    for message in messages:
        speaker = _("You") if message.role == Message.Role.USER else "GPT"
        blocks += [f"## {speaker}", message.text]
        blocks += [f"- {file.name}" for file in message.file_list]
        if message.run_or_none:
            blocks += [_citation(source) for source in message.run_or_none.cited_list]
    return "\n\n".join(filter(None, blocks)) + "\n"


def write_zip(user: User, file: IO[bytes]) -> None:
    """Writes every message of every branch, in the order that they came, with their files."""
    kinds = (Conversation.Kind.CHAT, Conversation.Kind.API)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for conversation in Conversation.objects.filter(user=user, kind__in=kinds).iterator():
            day = f"{conversation.created_at:%Y-%m-%d}"
            folder = f"{day} {file_stem(conversation)} {conversation.pk[-6:]}"
            messages = list(conversation.messages.order_by("created_at").select_related("run"))
            archive.writestr(f"{folder}/conversation.md", as_markdown(conversation, messages))
            # A function's pictures are part of the trace.
            files = conversation.files.exclude(step__tool_kind=ToolKind.FUNCTION)
            for number, attachment in enumerate(files, 1):
                name = attachment.name.replace("\\", "/").rpartition("/")[2]
                with attachment.file.open("rb") as source:
                    archive.writestr(f"{folder}/{number} {name}", source.read())


def _citation(source: Source) -> str:
    place = source.url
    if source.page and not place:
        place = _("page %(number)s") % {"number": source.page}
    return f"[{source.number}] {source.name} {place}".strip()
