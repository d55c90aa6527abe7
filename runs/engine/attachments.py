"""The files that people attach, and the room that a conversation has for files."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet, Sum
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _
from PIL import Image

from builder.knowledge import formats, ocr
from builder.knowledge.models import Document
from builder.knowledge.tasks import read_files
from builder.lib import jobs
from runs.engine.budget import LimitExceeded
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
    stored: StoredFile
    document: Document | None
    # The API's file that it is a copy of.
    source: Document | None = None


def room(conversation: Conversation) -> int:
    left = CONVERSATION_BYTES - _size(Attachment.objects.filter(conversation=conversation.pk))
    if not conversation.link_id:
        return left
    return min(
        left, LINK_BYTES - _size(Attachment.objects.filter(conversation__link=conversation.link_id))
    )


def check(conversation: Conversation, sizes: Sequence[int]) -> None:
    if not sizes:
        return
    if len(sizes) > MAX_FILES_PER_MESSAGE:
        raise LimitExceeded(_("A message may have up to 20 files."))
    left = room(conversation)
    if link := conversation.link:
        if not link.attach_megabytes:
            raise LimitExceeded(_("Files cannot be attached through this link."))
        theirs = Attachment.objects.filter(
            conversation__link=link, conversation__visitor=conversation.visitor
        )
        left = min(left, link.attach_megabytes * 2**20 - _size(theirs.filter(step=None)))
    if sum(sizes) > left:
        message = _(
            "There is room for %(size)s more of files. Deleting a conversation frees its own."
        )
        raise LimitExceeded(message % {"size": filesizeformat(max(left, 0))})


def store(conversation: Conversation, upload: "UploadedFile[bytes]", model_sees: bool) -> Upload:
    """Outside any transaction, as it is slow. A picture goes to OCR if the model cannot see it."""
    assert conversation.gpt
    name = upload.name or "file"
    formats.check(name, upload.size or 0)
    is_shown = model_sees and files.picture_type(upload)
    # The GPT's owner may read what visitors send, but not what signed-in people do.
    owner = conversation.user or conversation.gpt.owner
    document = None if is_shown else Document.objects.add(owner, name, upload)
    return Upload(files.store(name, upload), document)


def attach(message: Message, uploads: Sequence[Upload]) -> None:
    check(message.conversation, [upload.stored.size for upload in uploads])
    for upload in uploads:
        fields = upload.stored.model_dump()
        message.files.create(
            conversation=message.conversation,
            document=upload.document,
            upload=upload.source,
            **fields,
        )
    if uploads:
        jobs.send(read_files)


def discard(uploads: Sequence[Upload]) -> None:
    for upload in uploads:
        default_storage.delete(upload.stored.file)
    Document.objects.filter(pk__in=[u.document.pk for u in uploads if u.document]).discard()


def as_data_url(attachment: Attachment) -> str:
    """Empty for a picture that is damaged or too large."""
    with suppress(OSError, ValueError, SyntaxError), attachment.file.open("rb") as file:
        image = Image.open(file, formats=ocr.FORMATS)
        image.draft(None, (MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
        if image.width * image.height <= MAX_PIXELS:
            (flat := ocr.flatten(image)).thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
            flat.save(output := BytesIO(), "JPEG", quality=90)
            return f"data:image/jpeg;base64,{base64.b64encode(output.getvalue()).decode()}"
    return ""


def _size(attachments: QuerySet[Attachment]) -> int:
    return int(attachments.aggregate(size=Sum("size", default=0))["size"])
