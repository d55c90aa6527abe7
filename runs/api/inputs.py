"""The messages that a request brings, and the storing of their files."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from django.core.files import File
from django.core.files.base import ContentFile

from builder.functions.models import PrivateHost
from builder.functions.schema import check_url
from builder.knowledge.models import Document
from builder.lib import event_loop, outbound
from builder.lib.addresses import AllowedHosts
from runs.api.auth import ApiCaller
from runs.api.errors import ApiError
from runs.api.extras import MessageExtra
from runs.api.lookup import find
from runs.engine import attachments
from runs.engine.attachments import Upload
from runs.engine.models import Attachment, Message
from runs.tools import files as tool_files

MAX_MESSAGES = 10_000
MAX_FILES = 100
MAX_DOWNLOAD_MB = 32
# The text of a function's output that has none, as some model servers refuse an empty one.
ONLY_PICTURES = "(picture)"


@dataclass(frozen=True)
class IncomingFile:
    """A file, by its id or else by a URL, which may be a data: one."""

    file_id: str = ""
    url: str = ""
    name: str = "picture"
    is_picture: bool = True
    is_searchable: bool = False


@dataclass
class IncomingMessage:
    """A message from any of the APIs, before it is stored as a `Message`."""

    role: str
    text: str
    extra: MessageExtra = field(default_factory=lambda: MessageExtra())
    files: list[IncomingFile] = field(default_factory=list)
    # Its files, once `staged` has stored them.
    uploads: list[Upload] = field(default_factory=list)

    @classmethod
    def call(cls, call_id: str, name: str, arguments: str) -> "IncomingMessage":
        return cls(Message.Role.CALL, arguments, {"call_id": call_id, "name": name})

    @classmethod
    def from_assistant(cls, text: str) -> "IncomingMessage":
        return cls(Message.Role.ASSISTANT, text, {"role": "assistant"})

    @classmethod
    def result(
        cls, call_id: str, text: str, files: Sequence[IncomingFile] = ()
    ) -> "IncomingMessage":
        if files and not text:
            text = ONLY_PICTURES
        return cls(Message.Role.RESULT, text, {"call_id": call_id}, list(files))

    @property
    def is_result(self) -> bool:
        return self.role == Message.Role.RESULT

    @property
    def call_id(self) -> str:
        """The id of the call that this message makes, or is the result of."""
        return self.extra["call_id"]


@contextmanager
def staged(caller: ApiCaller, messages: list[IncomingMessage]) -> Iterator[None]:
    """Stores the messages' files, outside any transaction, and deletes them if the block fails."""
    if sum(len(message.files) for message in messages) > MAX_FILES:
        raise ApiError(f"A request may bring at most {MAX_FILES} files and pictures.", "content")
    try:
        for message in messages:
            _check_may_have_files(message)
            for incoming in message.files:
                message.uploads.append(_store(caller, incoming))
        yield
    except BaseException:
        unstage(messages)
        raise


def unstage(messages: list[IncomingMessage]) -> None:
    """Deletes the staged files of messages that will not be stored."""
    attachments.discard([upload for message in messages for upload in message.uploads])


def _check_may_have_files(message: IncomingMessage) -> None:
    if message.is_result:
        if not all(file.is_picture for file in message.files):
            raise ApiError("A function's output can have pictures, but no other files.", "output")
    elif message.files and message.role != Message.Role.USER:
        raise ApiError("Only a user's message or a function's output can have pictures.", "content")


def _store(caller: ApiCaller, incoming: IncomingFile) -> Upload:
    if not incoming.file_id:
        return _store_bytes(caller, incoming, _read_url(caller, incoming.url))
    own_attachments = Attachment.objects.filter(conversation__in=caller.conversations)
    attachment = own_attachments.filter(pk=incoming.file_id).first()
    if attachment:
        with attachment.file.open("rb") as file:
            return _store_bytes(caller, replace(incoming, name=attachment.name), file.read())
    document = find(caller.files, incoming.file_id, "file", "file_id")
    with document.content.file.open("rb") as file:
        _check_picture(incoming, file)
        stored = tool_files.store(document.name, file)
    return Upload(stored, document if incoming.is_searchable else None, document)


def _store_bytes(caller: ApiCaller, incoming: IncomingFile, content: bytes) -> Upload:
    file = ContentFile(content)
    _check_picture(incoming, file)
    document = None
    if incoming.is_searchable:
        document = Document.objects.add(caller.key.user, incoming.name, file)
    return Upload(tool_files.store(incoming.name, file), document)


def _check_picture(incoming: IncomingFile, file: "File[bytes]") -> None:
    if incoming.is_picture and not tool_files.picture_type(file):
        raise ApiError("A picture must be PNG, JPEG, WebP or GIF.", "content", code="invalid_image")


def _allowed_hosts(caller: ApiCaller) -> AllowedHosts:
    """The private hosts that a URL may name. A key for one GPT reaches what its visitors do."""
    if caller.is_unrestricted:
        return PrivateHost.objects.open_to(caller.key.user_id)
    return PrivateHost.objects.open_to_browse()


def _read_url(caller: ApiCaller, url: str) -> bytes:
    try:
        if url.startswith("data:"):
            return base64.b64decode(url.partition(",")[2])
        request = outbound.OutboundRequest("GET", check_url(url), headers={"Accept": "*/*"})
        download = outbound.fetch(request, _allowed_hosts(caller), None, MAX_DOWNLOAD_MB * 2**20)
        reply = event_loop.submit(download).result()
    except (ValueError, outbound.RequestFailed) as error:
        raise _unavailable(str(error)) from None
    if reply.cut:
        raise _unavailable(f"it is over {MAX_DOWNLOAD_MB} MB.")
    if reply.status >= 300:
        raise _unavailable(f"HTTP {reply.status}.")
    return reply.body


def _unavailable(reason: str) -> ApiError:
    return ApiError(f"A file or picture could not be had: {reason}", "content")
