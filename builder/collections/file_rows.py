"""A collection's list of files. It has a row for each file or page, which is its newest edition."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from django.core.paginator import Page, Paginator
from django.db.models import Count, Max, Q, QuerySet
from django.db.models.functions import Lower
from django.http import QueryDict

from builder.gpts.models import MAX_QUERY_WORDS
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Collection, Content, Document, Member
from builder.lib import text
from builder.lib.unicode_forms import normalize

PAGE_SIZE = 25
# Rows are changed this many at a time, as on SQLite a transaction stops every other writer.
GROUP_SIZE = 500

IS_READING = Q(document__content__due_at__isnull=False, cancelled=False)
HAS_FAILED = Q(document__content__status=Content.Status.FAILED) | Q(cancelled=True)
STATES = {"ready": ~IS_READING & ~HAS_FAILED, "reading": IS_READING, "failed": HAS_FAILED}


@dataclass(frozen=True)
class RowFilter:
    """What the search box and the choice of a state ask for."""

    find: str = ""
    state: str = ""

    @classmethod
    def of(cls, parameters: QueryDict) -> Self:
        state = parameters.get("state", "")
        find = text.storable(parameters.get("find", "")).strip()
        return cls(find, state if state in STATES else "")

    def rows_in(self, collection: Collection) -> QuerySet[Member]:
        rows = _all_rows(collection).filter(_has_words(self.find, "document__"))
        if self.state:
            return rows.filter(STATES[self.state])
        return rows


@dataclass(frozen=True)
class CollectionFiles:
    """One page of the rows that match, with the counts and the progress of all the files."""

    page: Page[Member]
    # The keys of the rows for which an earlier edition answers.
    with_stand_in: set[str]
    # By state, and under "all".
    counts: dict[str, int]
    progress: vectors.Progress

    @property
    def is_busy(self) -> bool:
        """Whether the list will change by itself."""
        if self.counts["reading"] or self.progress.working:
            return True
        contents = [row.document.content for row in self.page]
        return any(hasattr(each, "rereading") and each.rereading.pending for each in contents)


def listed(collection: Collection, wanted: RowFilter, number: str | None) -> CollectionFiles:
    by_state = {state: Count("pk", filter=condition) for state, condition in STATES.items()}
    counts = _all_rows(collection).aggregate(all=Count("pk"), **by_state)
    # Sorting ids alone is several times as fast as sorting whole rows.
    ordered = wanted.rows_in(collection).order_by(Lower("document__name"), "pk")
    page = Paginator(ordered.only("pk", "collection"), PAGE_SIZE).get_page(number)
    ids = [row.pk for row in page]
    rows = Member.objects.select_related("document__content__rereading").in_bulk(ids)
    page.object_list = [rows[pk] for pk in ids if pk in rows]
    earlier = collection.members.filter(key__in=_keys(page.object_list)).exclude(pk__in=ids)
    answering = earlier.filter(document__content__passage_count__gt=0, cancelled=False)
    contents = Content.objects.filter(pk__in=collection.members.values("document__content"))
    return CollectionFiles(
        page, set(answering.values_list("key", flat=True)), counts, vectors.progress(contents)
    )


def with_editions(collection: Collection, rows: QuerySet[Member]) -> Iterator[QuerySet[Member]]:
    """These rows in groups, each with the other editions of its files."""
    chosen = list(rows.only("pk", "key", "collection"))
    for start in range(0, len(chosen), GROUP_SIZE):
        group = chosen[start : start + GROUP_SIZE]
        editions = Q(pk__in=[row.pk for row in group]) | Q(key__in=_keys(group))
        ids = collection.members.filter(editions).values_list("pk", flat=True)
        yield Member.objects.filter(pk__in=list(ids))


def retry(rows: QuerySet[Member]) -> int:
    """Queues those of these files that failed to be read again, and says how many they are."""
    failed = rows.filter(document__content__status=Content.Status.FAILED)
    count = failed.count()
    for content in Content.objects.filter(pk__in=failed.values("document__content")):
        content.read_again(content.chosen_encoding)
    return count


def earlier(collection: Collection, find: str, number: str | None) -> Page[Document]:
    """A page of the documents that were removed or replaced, and are still stored."""
    left = collection.documents.exclude(pk__in=collection.members.values("document"))
    found = left.filter(_has_words(find)).order_by("-created_at", "pk")
    return Paginator(found, PAGE_SIZE).get_page(number)


def _all_rows(collection: Collection) -> QuerySet[Member]:
    newest = collection.members.values("key").annotate(newest=Max("pk")).values("newest")
    return collection.members.filter(Q(key="") | Q(pk__in=newest))


def _has_words(find: str, prefix: str = "") -> Q:
    """The condition that a document has each of the words in its name or its address."""
    condition = Q()
    for word in normalize("NFC", find).split()[:MAX_QUERY_WORDS]:
        in_name = Q(**{f"{prefix}name__icontains": word})
        condition &= in_name | Q(**{f"{prefix}url__icontains": word})
    return condition


def _keys(rows: list[Member]) -> list[str]:
    return [row.key for row in rows if row.key]
