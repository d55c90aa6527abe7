"""The editor's list of a draft's files, and how far their reading has come."""

from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from builder.accounts.models import Asker, User
from builder.gpts import editions, searchable
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.knowledge import identity
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Collection, Content, Document, Member, Rereading
from builder.lib.database import has_text

MAX_LISTED = 100
MAX_UNREADY_LISTED = 20
MAX_POLLED_QUICKLY = 500


@dataclass(frozen=True)
class DraftFileCounts:
    all: int
    reading: int
    failed: int
    # Those that are ready, and are being read again: for any reason, and for an upgrade.
    rereading: int
    upgrading: int


@dataclass(frozen=True)
class DraftFiles:
    """The files that are listed, with the counts and progress of all the draft's files."""

    documents: list[Document]
    # The ids of those for which an earlier edition stands in.
    with_stand_in: set[str]
    # The ids of those that share a name or an address with another.
    namesakes: set[str]
    counts: DraftFileCounts
    progress: vectors.Progress

    @property
    def is_busy(self) -> bool:
        """Whether any file is still being read or embedded."""
        return self.counts.reading > 0 or self.counts.rereading > 0 or self.progress.working

    @property
    def polls_slowly(self) -> bool:
        """Whether the list is costly, or waits only for an upgrade, which may take hours."""
        has_new_files = self.counts.reading > 0 or self.counts.rereading > self.counts.upgrading
        return self.counts.all > MAX_POLLED_QUICKLY or not (has_new_files or self.progress.working)


@dataclass(frozen=True)
class UnreadyFiles:
    """The files of a draft that failed or are still being read, which Publish asks about."""

    documents: list[Document]
    # How many there are beyond those.
    more: int
    is_reading: bool


def unready(gpt: GPT, editor: User) -> UnreadyFiles:
    is_reading = Q(content__due_at__isnull=False)
    has_failed = Q(content__status=Content.Status.FAILED)
    is_unready = (is_reading | has_failed) & Q(pk__in=gpt.spec.knowledge)
    collections = searchable.collections(gpt.spec, gpt.owner_id, Asker(editor.pk))
    if collections:
        is_unready |= Q(pk__in=_awaited(collections).values("document"))
    files = Document.objects.filter(is_unready)
    failed_first = files.alias(reading=is_reading).order_by("reading", "created_at")
    documents: list[Document] = list(failed_first.select_related("content")[:MAX_UNREADY_LISTED])
    more = max(files.count() - len(documents), 0)
    return UnreadyFiles(documents, more, is_reading=files.filter(is_reading).exists())


def _awaited(collections: list[Collection]) -> QuerySet[Member]:
    """The members that are being read, and for which no earlier edition answers meanwhile.

    One that failed is put right in its collection, and must not hold up every GPT's Publish.
    """
    members = Member.objects.filter(collection__in=collections, cancelled=False)
    earlier = members.filter(
        collection=OuterRef("collection"), key=OuterRef("key"), pk__lt=OuterRef("pk")
    )
    reading = members.filter(document__content__due_at__isnull=False)
    return reading.filter(Q(key="") | ~Exists(earlier))


def of_draft(spec: Spec, name_filter: str) -> DraftFiles:
    """The draft's first files that have `name_filter` in their names."""
    in_draft = Document.objects.filter(pk__in=spec.knowledge)
    is_upgrade = Q(content__rereading__reason=Rereading.Reason.UPGRADE)
    totals = in_draft.aggregate(
        all=Count("pk"),
        reading=Count("content__due_at"),
        failed=Count("pk", filter=Q(content__status=Content.Status.FAILED)),
        rereading=Count("content__rereading__due_at"),
        upgrading=Count("content__rereading__due_at", filter=is_upgrade),
    )
    counts = DraftFileCounts(**totals)
    matching = in_draft.filter(has_text("name", name_filter))
    matching = matching.select_related("content__rereading", "content__table_reading", "replaces")
    matching = matching.defer("content__table_reading__tables")
    if counts.all > MAX_LISTED:
        # In a long list, the files that need a look come first.
        is_ready = Q(content__status=Content.Status.READY)
        matching = matching.alias(ready=is_ready).order_by("ready", "-created_at")
    else:
        matching = matching.order_by("created_at")
    documents = list(matching[:MAX_LISTED])
    return DraftFiles(
        documents,
        with_stand_in={file.pk for file in documents if editions.has_stand_in(spec, file)},
        namesakes=identity.namesakes([file for file in documents if not file.content.failed]),
        counts=counts,
        progress=vectors.progress(Content.objects.filter(pk__in=in_draft.values("content"))),
    )
