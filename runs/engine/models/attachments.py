"""The files of a conversation."""

from functools import partial

from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone

from builder.knowledge.models import Document
from builder.lib.ids import id_field
from runs.engine.models.conversations import Conversation, Message
from runs.engine.models.steps import Step
from runs.tools.base import StoredFile


class Attachment(models.Model):
    """A file of a conversation, which came with a message or was made by a step."""

    id = id_field("file-")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="files")
    step = models.ForeignKey(Step, models.CASCADE, null=True, related_name="files")
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="files")
    # What was read from a file that came with a message.
    document = models.ForeignKey(Document, models.SET_NULL, null=True, related_name="+")
    # The API's file that it is a copy of.
    upload = models.ForeignKey(Document, models.CASCADE, null=True, related_name="+")
    name = models.CharField(max_length=255)
    file = models.FileField()
    size = models.PositiveBigIntegerField()
    # Its media type, if it is a picture that a page can show.
    picture = models.CharField(max_length=20, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["created_at"]

    def as_stored_file(self) -> StoredFile:
        path = self.file.name or ""
        return StoredFile(name=self.name, file=path, size=self.size, picture=self.picture)


# Conversations are deleted by cascades from GPTs and users, which know nothing of this package.
@receiver(post_delete, sender=Attachment)
def _delete_bytes(instance: Attachment, **kwargs: object) -> None:
    transaction.on_commit(partial(instance.file.storage.delete, instance.file.name or ""))
    if instance.document_id:
        transaction.on_commit(Document.objects.filter(pk=instance.document_id).discard)
