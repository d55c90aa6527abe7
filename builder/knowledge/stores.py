"""Which collections answer whom, and the documents in them."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from builder.accounts.models import ApiKey, Asker
from builder.knowledge.filters import Filter
from builder.knowledge.models import Collection, Document, Member
from builder.knowledge.tasks import note_use
from builder.lib import jobs

# A collection's use is recorded no more often than this.
USE_PRECISION = timedelta(minutes=1)


def answering(ids: Sequence[str], owner_id: int, asker: Asker) -> list[Collection]:
    """Of the collections that are attached to this owner's GPT, those that answer this asker.

    The owner's own always do. Someone else's does while the owner may use it, and then only if
    the asker may use it too or it allows links.
    """
    found = _unexpired(ids)
    borrowed = [each.pk for each in found if each.owner_id != owner_id]
    if not borrowed:
        return found
    allowed = Collection.objects.usable_by(owner_id).filter(pk__in=borrowed)
    user_id = _user_behind(asker)
    if user_id != owner_id:
        allowed = allowed.filter(Q(allows_links=True) | _usable_by(user_id))
    allowed_ids = set(allowed.values_list("pk", flat=True))
    return [each for each in found if each.owner_id == owner_id or each.pk in allowed_ids]


def requested(ids: Sequence[str], asker: Asker) -> list[Collection]:
    """Of the collections that an API request or its thread named, those that its key may use."""
    if not ids:
        return []
    # A key for one GPT can name only those that it made, which are its user's.
    return _unexpired(ids, Q(owner=asker.user_id) | _usable_by(_user_behind(asker)))


def documents_in(collections: Sequence[Collection], only: Filter | None = None) -> list[str]:
    """The ids of the documents in these collections that match the filter `only`.

    This counts as a use of the collections, which puts off their expiry.
    """
    if not collections:
        return []
    stale_ids = [each.pk for each in collections if each.used_at < timezone.now() - USE_PRECISION]
    if stale_ids:
        jobs.send_on_commit(note_use, *stale_ids)
    members = Member.objects.filter(collection__in=collections, cancelled=False)
    if not only:
        return list(members.values_list("document", flat=True))
    rows = members.values_list("document", "attributes")
    return [document_id for document_id, attributes in rows if only.matches(attributes)]


def holding(document: Document) -> list[str]:
    """The ids of the collections that a document is in, and of the one that it has left."""
    ids = list(Member.objects.filter(document=document).values_list("collection", flat=True))
    if document.collection_id:
        ids.append(document.collection_id)
    return ids


def _unexpired(ids: Sequence[str], *conditions: Q) -> list[Collection]:
    if not ids:
        return []
    return [each for each in Collection.objects.filter(*conditions, pk__in=ids) if not each.expired]


def _usable_by(user_id: int | None) -> Q:
    if user_id is None:
        return Q(pk__in=[])
    return Q(pk__in=Collection.objects.usable_by(user_id).values("pk"))


def _user_behind(asker: Asker) -> int | None:
    """The account whose collections the asker may use. A key for one GPT is like a visitor."""
    if asker.end_user and ApiKey.objects.filter(pk=asker.api_key_id or 0, gpt="").exists():
        return asker.user_id
    return asker.person_id
