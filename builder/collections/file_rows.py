"""A collection's list of files. It has a row for each file or page, which is its newest edition."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from django.core.paginator import Page, Paginator
from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet
from django.db.models.functions import Lower
from django.http import QueryDict

from builder.gpts.models import MAX_QUERY_WORDS
from builder.knowledge import members
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Collection, Content, Document, Member
from builder.lib import text
from builder.lib.database import has_text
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
    # The ids of the rows that share their name with another.
    namesakes: set[int]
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
        page,
        with_stand_in=set(answering.values_list("key", flat=True)),
        namesakes=_namesakes(collection, ids),
        counts=counts,
        progress=vectors.progress(contents),
    )


def remove(collection: Collection, rows: QuerySet[Member]) -> int:
    """Takes rows out with all their editions, but of a failed replacement only that edition.

    Returns how many rows have gone back to an earlier edition.
    """
    chosen = list(rows.values_list("pk", flat=True))
    restored = 0
    for start in range(0, len(chosen), GROUP_SIZE):
        with transaction.atomic():
            group = collection.members.filter(pk__in=chosen[start : start + GROUP_SIZE])
            failed_keys = group.filter(HAS_FAILED).exclude(key="").values("key")
            others = collection.members.filter(key__in=failed_keys).exclude(HAS_FAILED)
            staying = list(others.select_related("document"))
            failed_names = dict(group.values_list("key", "document__name"))
            editions = Q(pk__in=group) | Q(key__in=group.exclude(key="").values("key"))
            going = collection.members.filter(editions).exclude(pk__in=others)
            members.remove(Member.objects.filter(pk__in=list(going.values_list("pk", flat=True))))
            for member in staying:
                if not member.page_id and member.document.name != failed_names[member.key]:
                    _return_to_own_path(member)
        restored += len({member.key for member in staying})
    return restored


def retry(rows: QuerySet[Member]) -> int:
    """Queues those of these files that failed to be read again, and says how many they are."""
    failed = rows.filter(document__content__status=Content.Status.FAILED)
    count = failed.count()
    for content in Content.objects.filter(pk__in=failed.values("document__content")):
        content.read_again(content.chosen_encoding)
    return count


def earlier(collection: Collection, find: str) -> QuerySet[Document]:
    """The documents that were removed or replaced, and are still stored. The newest are first."""
    left = collection.documents.exclude(pk__in=collection.members.values("document"))
    return left.filter(_has_words(find)).order_by("-created_at", "pk")


def _return_to_own_path(member: Member) -> None:
    """Undoes the move to a replacement's path. If its own has been taken since, it has none."""
    key = members.path_key(member.document.name)
    if key == member.key:
        return
    if Member.objects.filter(collection=member.collection_id, key=key).exists():
        key = ""
    Member.objects.filter(pk=member.pk).update(key=key)


def _namesakes(collection: Collection, ids: list[int]) -> set[int]:
    """Of these rows, the ids of the files that share their name with another in the collection."""
    files = _all_rows(collection).filter(page=None).annotate(name=Lower("document__name"))
    names = Member.objects.filter(pk__in=ids, page=None).values(name=Lower("document__name"))
    named = dict(files.filter(name__in=names).values_list("pk", "name"))
    counts = Counter(named.values())
    return {pk for pk in ids if pk in named and counts[named[pk]] > 1}


def _all_rows(collection: Collection) -> QuerySet[Member]:
    newest = collection.members.values("key").annotate(newest=Max("pk")).values("newest")
    return collection.members.filter(Q(key="") | Q(pk__in=newest))


def _has_words(find: str, prefix: str = "") -> Q:
    """The condition that a document has each of the words in its name or its address."""
    condition = Q()
    for word in normalize("NFC", find).split()[:MAX_QUERY_WORDS]:
        condition &= has_text(f"{prefix}name", word) | has_text(f"{prefix}url", word)
    return condition


def _keys(rows: list[Member]) -> list[str]:
    return [row.key for row in rows if row.key]
