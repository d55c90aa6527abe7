"""The readings of a file that are not in use: the next one, and those that were replaced.

A file can have a million passages, so all is done in batches, between which others may write.
"""

from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from builder.knowledge.models import SLOT_SIZE, Content, Passage, Rereading, Vectors

BATCH_SIZE = 1000
# How many rows of vectors are deleted at a time. Each can stand for over a hundred passages.
BLOCK_BATCH_SIZE = 20


def lock(job: Rereading) -> Content:
    """Locks a rereading's content for this transaction, and renews the lease. Raises JobLost."""
    content = Content.objects.select_for_update().get(pk=job.content_id)
    job.report()
    return content


def batches(first_id: int, count: int, size: int = BATCH_SIZE) -> Iterator[QuerySet[Passage]]:
    """This many passages from an id on, in order."""
    end = first_id + count
    for start in range(first_id, end, size):
        yield Passage.objects.filter(pk__gte=start, pk__lt=min(start + size, end)).order_by("pk")


def are_equal(job: Rereading, content: Content) -> bool:
    """Whether the next slot starts with just the passages that the current one has."""
    fields = ("page", "label", "heading", "rows", "boxes", "text", "terms")
    old = batches(content.first_passage, content.passage_count)
    new = batches(content.next_first_passage, content.passage_count)
    for old_batch, new_batch in zip(old, new, strict=True):
        if list(old_batch.values_list(*fields)) != list(new_batch.values_list(*fields)):
            return False
        job.keep_alive(job.percent)
    return True


def empty_next(job: Rereading) -> None:
    """Deletes what an interrupted attempt left in the slot that this rereading will fill."""
    has_more = True
    while has_more:
        with transaction.atomic():
            content = lock(job)
            ids = _slot_ids(content.next_first_passage)
            content.wordlists.filter(pk__range=ids).delete()
            passages = content.stored_passages.filter(pk__range=ids)
            has_more = _delete_some(passages, content.vectors.filter(pk__range=ids))


def purgeable() -> QuerySet[Content]:
    return Content.objects.filter(purge_at__lte=timezone.now())


def purge() -> None:
    """Deletes the passages, words and vectors that are neither in use nor about to be."""
    for pk in list(purgeable().values_list("pk", flat=True)):
        while _purge_some(pk):
            pass


@transaction.atomic
def _purge_some(content_id: int) -> bool:
    """Deletes a batch of a content's unused rows, and says whether there may be more."""
    content = purgeable().filter(pk=content_id).select_for_update().first()
    if not content:
        return False
    kept = []
    if not content.failed:
        kept.append(_slot_ids(content.first_passage))
    if Rereading.objects.pending().filter(content=content).exists():
        kept.append(_slot_ids(content.next_first_passage))
    passages = content.stored_passages.all()
    vectors = content.vectors.all()
    for ids in kept:
        passages = passages.exclude(pk__range=ids)
        vectors = vectors.exclude(pk__range=ids)
    content.wordlists.exclude(pk__in=[first_id for first_id, _last_id in kept]).delete()
    if _delete_some(passages, vectors):
        return True
    Content.objects.filter(pk=content_id).update(purge_at=None)
    return False


def _delete_some(passages: QuerySet[Passage], vectors: QuerySet[Vectors]) -> bool:
    """Deletes a batch of each, and says whether there was any."""
    batch_sizes: list[tuple[QuerySet[Any], int]] = [
        (passages, BATCH_SIZE),
        (vectors, BLOCK_BATCH_SIZE),
    ]
    has_deleted = False
    for rows, size in batch_sizes:
        ids = list(rows.values_list("pk", flat=True)[:size])
        if ids:
            rows.model.objects.filter(pk__in=ids).delete()
            has_deleted = True
    return has_deleted


def _slot_ids(first_id: int) -> tuple[int, int]:
    return first_id, first_id + SLOT_SIZE - 1
