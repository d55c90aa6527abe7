"""Finds the documents in vector stores, for a search."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.utils import timezone

from builder.knowledge.filters import Filter
from builder.knowledge.models import Collection, Member
from builder.knowledge.tasks import note_use
from builder.lib import jobs

# A store's use is recorded no more often than this.
USE_PRECISION = timedelta(minutes=1)


def documents_in(
    ids: Sequence[str], owners: Iterable[int | None], only: Filter | None = None
) -> list[str]:
    """The ids of the documents in these owners' stores that match the filter `only`.

    This counts as a use of the stores, which puts off their expiry.
    """
    if not ids:
        return []
    stores = Collection.objects.filter(pk__in=ids, owner__in=owners)
    live = [store for store in stores if not store.expired]
    stale_ids = [store.pk for store in live if store.used_at < timezone.now() - USE_PRECISION]
    if stale_ids:
        jobs.send_on_commit(note_use, *stale_ids)
    members = Member.objects.filter(collection__in=live, cancelled=False)
    if not only:
        return list(members.values_list("document", flat=True))
    rows = members.values_list("document", "attributes")
    return [document_id for document_id, attributes in rows if only.matches(attributes)]
