import hashlib
from functools import partial
from pathlib import PurePath

from django.core.files import File
from django.db import models, transaction
from django.utils import timezone

from builder import text
from builder.accounts.models import User
from builder.ids import id_field, new_id
from builder.jobs import Job
from builder.knowledge import formats, problems

# A passage's id is its content's id and then its position, so an id alone says whose it is.
POSITION_BITS = 24


class Content(Job):
    """The bytes of a file and what was read from them. An owner's equal files share one."""

    owner = models.ForeignKey(User, models.CASCADE)
    sha256 = models.CharField(max_length=64)
    suffix = models.CharField(max_length=20)
    file = models.FileField(upload_to="knowledge")
    size = models.PositiveBigIntegerField()
    pages = models.PositiveIntegerField(default=0)
    blank_pages = models.JSONField(default=list)
    passage_count = models.PositiveIntegerField(default=0)
    term_count = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner", "sha256", "suffix"], name="content_once")
        ]

    @property
    def why(self) -> str:
        return problems.explain(self.problem, self.detail)


class Documents(models.QuerySet["Document"]):
    def add(self, owner: User, name: str, file: "File[bytes]") -> "Document":
        """Stores a file, to be read by `tasks.read_files`. Raises Unreadable."""
        suffix = formats.check(name, file.size)
        digest = hashlib.sha256()
        for block in file.chunks():
            digest.update(block)
        same = {"owner": owner, "sha256": digest.hexdigest(), "suffix": suffix}
        # Copied before the transaction, which on SQLite stops every other writer.
        fresh = Content(size=file.size, **same)
        fresh.file.save(new_id("") + suffix, file, save=False)
        with transaction.atomic():
            if content := Content.objects.filter(**same).first():
                fresh.file.delete(save=False)
                if content.failed:
                    content.again()
            else:
                content = fresh
                content.save()
            return self.create(content=content, name=text.storable(PurePath(name).name)[-255:])

    @transaction.atomic
    def discard(self) -> None:
        """Deletes these, with the passages and files that no other document shares."""
        contents = list(self.values_list("content", flat=True))
        self.delete()
        for content in Content.objects.filter(pk__in=contents, document=None):
            transaction.on_commit(partial(content.file.storage.delete, content.file.name or ""))
            content.delete()


class Document(models.Model):
    id = id_field("file-")
    content = models.ForeignKey(Content, models.CASCADE)
    name = models.CharField(max_length=255)
    created_at = models.DateTimeField(default=timezone.now)

    objects = Documents.as_manager()


class Passage(models.Model):
    """Triggers copy `terms` to the full-text index. A migration that alters this table must
    create them again, as SQLite rebuilds the table without them."""

    id = models.BigIntegerField(primary_key=True)
    content = models.ForeignKey(Content, models.CASCADE, related_name="passages")
    page = models.PositiveIntegerField(null=True)
    heading = models.TextField(blank=True)
    text = models.TextField()
    terms = models.TextField()
