"""The files that people attach, and the room that a conversation has for files."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO

from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import QuerySet, Sum
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _
from PIL import Image

from builder.knowledge import formats, ocr
from builder.knowledge.models import Document
from builder.knowledge.tasks import read_files
from builder.lib import jobs
from runs.engine.errors import NoRoomForFiles
from runs.engine.models import Attachment, Conversation, Message
from runs.tools import files
from runs.tools.base import StoredFile

MAX_FILES_PER_MESSAGE = 20
CONVERSATION_BYTES = 2**30
LINK_BYTES = 5 * 2**30
# Models shrink larger pictures anyway.
MAX_SIDE_PIXELS = 1568
MAX_PIXELS = 64_000_000


@dataclass(frozen=True)
class Upload:
    """A file that is stored, and is yet to be attached to a message."""

    stored: StoredFile
    # What is read from it; None for a picture that the model will see for itself.
    document: Document | None
    # The API's file that it is a copy of.
    source: Document | None = None


def free_bytes(conversation: Conversation) -> int:
    """How many more bytes of files the conversation, and its link, may have."""
    free = CONVERSATION_BYTES - _total_size(Attachment.objects.filter(conversation=conversation.pk))
    if conversation.link_id:
        of_link = Attachment.objects.filter(conversation__link=conversation.link_id)
        free = min(free, LINK_BYTES - _total_size(of_link))
    return free


def check_room(conversation: Conversation, sizes: Sequence[int]) -> None:
    """Raises NoRoomForFiles unless a message may bring files of these sizes."""
    if not sizes:
        return
    if len(sizes) > MAX_FILES_PER_MESSAGE:
        message = _("A message may have up to %(limit)s files.")
        raise NoRoomForFiles(message % {"limit": MAX_FILES_PER_MESSAGE})
    free = free_bytes(conversation)
    link = conversation.visited_link
    if link:
        if not link.attach_megabytes:
            raise NoRoomForFiles(_("Files cannot be attached through this link."))
        sent_by_visitor = Attachment.objects.filter(
            conversation__gpt=conversation.gpt_id,
            conversation__link=conversation.link_id,
            conversation__visitor=conversation.visitor,
            step=None,
        )
        free = min(free, link.attach_megabytes * 2**20 - _total_size(sent_by_visitor))
    if sum(sizes) > free:
        message = _(
            "There is room for %(size)s more of files. Deleting a conversation frees its own."
        )
        raise NoRoomForFiles(message % {"size": filesizeformat(max(free, 0))})


def store(conversation: Conversation, file: "File[bytes]", model_sees: bool) -> Upload:
    """Stores a file and has it read. That is slow, so call it outside any transaction."""
    assert conversation.gpt
    name = file.name or "file"
    formats.checked_suffix(name, file.size or 0)
    document = None
    # A picture goes to OCR only if the model cannot see it.
    if not (model_sees and files.picture_type(file)):
        # The GPT's owner may read what visitors send, but not what signed-in people do.
        owner = conversation.user or conversation.gpt.owner
        # Wrapped, as storage would move a large upload's temporary file, which is needed again.
        document = Document.objects.add(owner, name, File(file))
    return Upload(files.store(name, file), document)


def attach(message: Message, uploads: Sequence[Upload]) -> None:
    """Gives a new message its files. Call it in the transaction that stores the message."""
    check_room(message.conversation, [upload.stored.size for upload in uploads])
    message.file_list = [
        message.files.create(
            conversation=message.conversation,
            document=upload.document,
            upload=upload.source,
            **upload.stored.model_dump(),
        )
        for upload in uploads
    ]
    if uploads:
        jobs.send_on_commit(read_files)


def discard(uploads: Sequence[Upload]) -> None:
    """Deletes uploads that no message got."""
    for upload in uploads:
        default_storage.delete(upload.stored.file)
    document_ids = [upload.document.pk for upload in uploads if upload.document]
    Document.objects.filter(pk__in=document_ids).discard()


def as_data_url(attachment: Attachment) -> str:
    """A picture as a JPEG for a model. Empty for one that is damaged or too large."""
    with suppress(OSError, ValueError, SyntaxError), attachment.file.open("rb") as file:
        image = Image.open(file, formats=ocr.FORMATS)
        image.draft(None, (MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
        if image.width * image.height <= MAX_PIXELS:
            flat = ocr.flatten(image)
            flat.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
            jpeg = BytesIO()
            flat.save(jpeg, "JPEG", quality=90)
            return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
    return ""


def _total_size(attachments: QuerySet[Attachment]) -> int:
    return int(attachments.aggregate(size=Sum("size", default=0))["size"])
