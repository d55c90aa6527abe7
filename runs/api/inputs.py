"""The messages that a request brings, on their way into a conversation."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from django.core.files import File
from django.core.files.base import ContentFile

from builder.functions.models import PrivateHost
from builder.functions.schema import check_url
from builder.knowledge.models import Document
from builder.lib import event_loop, outbound
from builder.lib.addresses import AllowedHosts
from runs.api.auth import ApiCaller, find
from runs.api.errors import ApiError
from runs.api.schemas import Json
from runs.engine import attachments, queries
from runs.engine.attachments import Upload
from runs.engine.models import Attachment, Conversation, Message
from runs.tools import files

MAX_MESSAGES = 10_000
MAX_FILES = 100
URL_BYTES = 32 * 2**20


@dataclass(frozen=True)
class IncomingFile:
    """A file, by its id or else by a URL, which may be a data: one."""

    file_id: str = ""
    url: str = ""
    name: str = "picture"
    is_picture: bool = True
    searched: bool = False


@dataclass
class IncomingMessage:
    role: str
    text: str
    extra: Json = field(default_factory=dict)
    enclosed: list[IncomingFile] = field(default_factory=list)
    uploads: list[Upload] = field(default_factory=list)


@contextmanager
def staged(caller: ApiCaller, given: list[IncomingMessage]) -> Iterator[None]:
    """Stores their files, outside any transaction. Those that no message gets are deleted."""
    if sum(len(message.enclosed) for message in given) > MAX_FILES:
        raise ApiError(f"A request may bring at most {MAX_FILES} files and pictures.", "content")
    try:
        for message in given:
            if message.enclosed and message.role != Message.Role.USER:
                raise ApiError("Only a user's message can have files or pictures.", "content")
            for enclosed in message.enclosed:
                message.uploads.append(_store(caller, enclosed))
        yield
    except BaseException:
        unstage(given)
        raise


def unstage(given: list[IncomingMessage]) -> None:
    attachments.discard([upload for message in given for upload in message.uploads])


def append(
    conversation: Conversation, parent: str | None, given: list[IncomingMessage]
) -> list[Message]:
    """Call it in a transaction. The last becomes the conversation's leaf."""
    rows = []
    for new in given:
        fields = {"role": new.role, "text": new.text, "extra": new.extra}
        rows.append(Message(conversation=conversation, parent_id=parent, **fields))
        parent = rows[-1].pk
    for row, new in zip(rows, given, strict=True):
        attachments.attach(queries.insert_message(row), new.uploads)
    conversation.leaf_id = parent
    queries.update_conversation(conversation.pk, leaf_id=conversation.leaf_id)
    return rows


def remove(message: Message) -> None:
    conversation = message.conversation
    conversation.messages.filter(parent=message).update(parent=message.parent_id)
    Conversation.objects.filter(pk=conversation.pk, leaf=message).update(leaf=message.parent_id)
    message.delete()


def _store(caller: ApiCaller, enclosed: IncomingFile) -> Upload:
    theirs = Attachment.objects.filter(conversation__in=caller.conversations)
    if enclosed.file_id and (earlier := theirs.filter(pk=enclosed.file_id).first()):
        with earlier.file.open("rb") as file:
            return _copy(caller, replace(enclosed, name=earlier.name), file.read())
    if enclosed.file_id:
        source = find(caller.files, enclosed.file_id, "file", "file_id")
        with source.content.file.open("rb") as file:
            _check(enclosed, file)
            return Upload(
                files.store(source.name, file), source if enclosed.searched else None, source
            )
    return _copy(caller, enclosed, _bytes(caller, enclosed.url))


def _copy(caller: ApiCaller, enclosed: IncomingFile, content: bytes) -> Upload:
    _check(enclosed, data := ContentFile(content))
    document = (
        Document.objects.add(caller.key.user, enclosed.name, data) if enclosed.searched else None
    )
    return Upload(files.store(enclosed.name, data), document)


def _check(enclosed: IncomingFile, file: "File[bytes]") -> None:
    if enclosed.is_picture and not files.picture_type(file):
        raise ApiError("A picture must be PNG, JPEG, WebP or GIF.", "content", code="invalid_image")


def _allowed(caller: ApiCaller) -> AllowedHosts:
    """The private hosts that a URL may name. A key for one GPT reaches what its visitors do."""
    if caller.whole:
        return PrivateHost.objects.open_to(caller.key.user_id)
    return PrivateHost.objects.open_to_browse()


def _bytes(caller: ApiCaller, url: str) -> bytes:
    try:
        if url.startswith("data:"):
            return base64.b64decode(url.partition(",")[2])
        request = outbound.OutboundRequest("GET", check_url(url), headers={"Accept": "*/*"})
        fetching = outbound.fetch(request, _allowed(caller), None, URL_BYTES)
        reply = event_loop.submit(fetching).result()
    except (ValueError, outbound.RequestFailed) as error:
        raise ApiError(f"A file or picture could not be had: {error}", "content") from None
    if reply.status >= 300 or reply.cut:
        why = "it is over 32 MB" if reply.cut else f"HTTP {reply.status}"
        raise ApiError(f"A file or picture could not be had: {why}.", "content")
    return reply.body
