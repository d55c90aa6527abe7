"""Stored files, the passages that are read from them, and the passages' vectors."""

import hashlib
import math
from collections.abc import Iterable
from functools import partial
from pathlib import PurePath

from django.core.files import File
from django.db import models, transaction
from django.db.models import F, Q
from django.utils import timezone

from builder.accounts.models import MadeByKey, User
from builder.knowledge import formats, omissions, problems
from builder.knowledge.models.index import Index
from builder.knowledge.models.rereadings import Rereading
from builder.knowledge.models.table_readings import TableReading
from builder.lib import database, storage, text
from builder.lib.fields import OrderedJSONField
from builder.lib.ids import id_field, new_id
from builder.lib.jobs import Job

# A passage's id is its content's id, its reading's slot and then its position, so an id alone says
# whose it is. Readings take the slots in turn, and `formats.MAX_PASSAGES` fit in each.
SLOT_COUNT = 2**4
SLOT_SIZE = 2**20
# A file that has no pages is read in stretches of this many passages.
PASSAGES_PER_PAGE = 8
WITHOUT_VECTORS = Q(vector_count__lt=F("passage_count"))


def first_passage_id(content_id: int, slot: int) -> int:
    return (content_id * SLOT_COUNT + slot) * SLOT_SIZE


class Content(Job):
    """The bytes of a file and what was read from them. An owner's equal files share one."""

    owner = models.ForeignKey(User, models.CASCADE)
    sha256 = models.CharField(max_length=64)
    suffix = models.CharField(max_length=20, blank=True)
    file = models.FileField(upload_to="knowledge")
    size = models.PositiveBigIntegerField()
    # As in `parts.FileToRead`.
    encoding = models.CharField(max_length=30, blank=True)
    address = models.TextField(blank=True, default="")
    kind = models.CharField(max_length=20, blank=True)
    omissions = OrderedJSONField(default=dict)
    # False if the encoding was guessed, and None if it was stored before this was recorded.
    encoding_is_chosen = models.BooleanField(null=True, default=False)
    # As in `reader_versions`.
    reader_version = models.PositiveIntegerField(default=0)
    # Of the reading that is in use.
    slot = models.PositiveSmallIntegerField(default=0)
    # When the passages of its other slots may be deleted, if it has any.
    purge_at = models.DateTimeField(null=True, db_index=True)
    pages = models.PositiveIntegerField(default=0)
    blank_pages = OrderedJSONField(default=list)
    scanned_pages = models.PositiveIntegerField(default=0)
    # These stay 0 until the whole file is read.
    passage_count = models.PositiveIntegerField(default=0)
    term_count = models.PositiveBigIntegerField(default=0)
    vector_count = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner", "sha256", "suffix"], name="content_once")
        ]
        indexes = [
            models.Index(
                fields=["passage_count"], condition=WITHOUT_VECTORS, name="without_vectors"
            )
        ]

    @property
    def error_message(self) -> str:
        """Why the file could not be read, for a person to read."""
        return problems.explain(self.problem, self.detail)

    @property
    def omission_notes(self) -> list[str]:
        return omissions.describe(self.omissions)

    @property
    def has_uncertain_encoding(self) -> bool:
        return formats.is_uncertain(self.encoding)

    @property
    def chosen_encoding(self) -> str:
        """The encoding to read the file in again, which is empty if it is to be guessed."""
        return "" if self.encoding_is_chosen is False else self.encoding

    @property
    def is_slides(self) -> bool:
        return self.kind == "slides"

    @property
    def is_spreadsheet(self) -> bool:
        """Whether it can have tables for SQL. `datatables.readings` has this rule as a filter."""
        if self.failed:
            return False
        return (self.kind or formats.READERS.get(self.suffix)) in formats.TABLE_READERS

    @property
    def can_be_drawn(self) -> bool:
        return self.kind in formats.DRAWN_KINDS

    @property
    def first_passage(self) -> int:
        return first_passage_id(self.pk, self.slot)

    @property
    def next_slot(self) -> int:
        return (self.slot + 1) % SLOT_COUNT

    @property
    def next_first_passage(self) -> int:
        return first_passage_id(self.pk, self.next_slot)

    @property
    def passages(self) -> models.QuerySet["Passage"]:
        """The passages of the reading that is in use. There are none until it is whole."""
        end = self.first_passage + self.passage_count
        return Passage.objects.filter(pk__gte=self.first_passage, pk__lt=end)

    @property
    def last_page(self) -> int:
        return self.pages or math.ceil(self.passage_count / PASSAGES_PER_PAGE)

    def page_of(self, passage: "Passage") -> int:
        return passage.page or passage.pk % SLOT_SIZE // PASSAGES_PER_PAGE + 1

    def on_pages(self, first: int, last: int) -> models.QuerySet["Passage"]:
        if self.pages:
            return self.passages.filter(page__range=(first, last)).order_by("pk")
        start = self.first_passage + (first - 1) * PASSAGES_PER_PAGE
        end = self.first_passage + last * PASSAGES_PER_PAGE
        return self.passages.filter(pk__range=(start, end - 1)).order_by("pk")

    @transaction.atomic
    def read_again(self, encoding: str) -> None:
        """Queues the file to be read again, in this encoding or else in a guessed one."""
        self.refresh_from_db(from_queryset=Content.objects.select_for_update())
        Rereading.objects.filter(content=self).delete()
        TableReading.objects.filter(content=self).delete()
        self.again()
        self.report(
            encoding=encoding,
            encoding_is_chosen=bool(encoding),
            passage_count=0,
            vector_count=0,
            due_at=timezone.now(),
        )
        Index.changed()


def _lock_files_of(owner_id: int) -> None:
    """Keeps others from adding or deleting this owner's contents until the transaction ends."""
    database.lock_for_transaction(f"files of {owner_id}")


class Documents(models.QuerySet["Document"]):
    """Adds and deletes documents, and keeps their shared contents right."""

    def add(
        self,
        owner: User,
        name: str,
        file: "File[bytes]",
        encoding: str = "",
        url: str = "",
        address: str = "",
    ) -> "Document":
        """Stores a file, to be read by `tasks.read_files`. Raises UnreadableFile."""
        suffix = formats.checked_suffix(name, file.size)
        digest = hashlib.sha256()
        for block in file.chunks():
            digest.update(block)
        identity = {"owner": owner, "sha256": digest.hexdigest(), "suffix": suffix}
        # Copied before the transaction, which on SQLite stops every other writer.
        path = storage.save(f"knowledge/{new_id('')}{suffix}", file)
        new_content = Content(file=path, size=file.size, encoding=encoding, **identity)
        new_content.encoding_is_chosen = bool(encoding)
        new_content.address = address
        with transaction.atomic():
            _lock_files_of(owner.pk)
            content = Content.objects.filter(**identity).first()
            if content:
                new_content.file.delete(save=False)
                if content.failed:
                    content.read_again(content.chosen_encoding)
                else:
                    Rereading.objects.filter(content=content).retry()
                    TableReading.objects.filter(
                        content=content, due_at=None, tables_epoch=0
                    ).delete()
            else:
                content = new_content
                content.save()
            name = text.storable(PurePath(name).name)[-255:]
            return self.create(content=content, name=name, url=url)

    def before(self, ids: Iterable[str]) -> set[str]:
        """The ids of all the earlier editions of these documents."""
        replaces = dict(self.exclude(replaces=None).values_list("pk", "replaces"))
        earlier_ids = set()
        for pk in ids:
            while pk in replaces:
                pk = replaces.pop(pk)
                earlier_ids.add(pk)
        return earlier_ids

    @transaction.atomic
    def discard(self) -> None:
        """Deletes these documents, with the passages and files that no other document shares.

        One that came through the API stays.
        """
        discarded = self.filter(purpose="")
        for owner_id in sorted(set(discarded.values_list("content__owner", flat=True))):
            _lock_files_of(owner_id)
        content_ids = list(discarded.values_list("content", flat=True))
        discarded.delete()
        unused = Content.objects.filter(pk__in=content_ids, document=None)
        # The lock keeps a worker from adding passages while the others go.
        for content in Content.objects.filter(pk__in=unused).order_by("pk").select_for_update():
            transaction.on_commit(partial(content.file.storage.delete, content.file.name or ""))
        unused.delete()
        if content_ids:
            Index.changed()


class Document(MadeByKey):
    """A file under the name that someone gave it. Its bytes and passages are its content's."""

    id = id_field("file-")
    content = models.ForeignKey(Content, models.CASCADE)
    name = models.CharField(max_length=255)
    # Where it was fetched from, if it was.
    url = models.TextField(blank=True)
    # The edition whose place it took in a draft.
    replaces = models.ForeignKey("self", models.SET_NULL, null=True, related_name="successors")
    # The collection that it was stored for. It keeps this after it has left, unlike its `Member`.
    collection = models.ForeignKey(
        "knowledge.Collection", models.SET_NULL, null=True, related_name="documents"
    )
    # A file that came through the API has one, and stays until it is deleted there.
    purpose = models.CharField(max_length=20, blank=True)
    expires_at = models.DateTimeField(null=True, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = Documents.as_manager()


class Passage(models.Model):
    """A piece of a file's text, of the size that a search finds and an answer cites.

    On SQLite, triggers copy `terms` to the full-text index. A migration that alters this table
    must create them again, as SQLite rebuilds the table without them.
    """

    id = models.BigIntegerField(primary_key=True)
    content = models.ForeignKey(Content, models.CASCADE, related_name="stored_passages")
    # As in `parts.DocumentPart`.
    page = models.PositiveIntegerField(null=True)
    label = models.CharField(max_length=100, blank=True)
    heading = models.TextField(blank=True)
    rows = models.CharField(max_length=30, blank=True)
    boxes = OrderedJSONField(default=list)
    text = models.TextField()
    terms = models.TextField()


class Wordlist(models.Model):
    """The different words of one reading of a file. Its id is that of the reading's first passage.

    A search looks here for other forms of a query's words.
    """

    id = models.BigIntegerField(primary_key=True)
    content = models.ForeignKey(Content, models.CASCADE, related_name="wordlists")
    # As in `matching.words.TextWords`.
    languages = models.TextField(blank=True)
    words = models.TextField(blank=True)
    characters = models.TextField(blank=True)


class Vectors(models.Model):
    """The vectors of `count` passages in a row, from the one whose id this has, as signed bytes."""

    id = models.BigIntegerField(primary_key=True)
    content = models.ForeignKey(Content, models.CASCADE, related_name="vectors")
    space = models.CharField(max_length=64)
    count = models.PositiveIntegerField()
    data = models.BinaryField()

    @property
    def dimensions(self) -> int:
        return len(self.data) // self.count
