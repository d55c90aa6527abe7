"""Puts documents in a collection and takes them out.

A new edition joins beside the one before, which answers until the new one has been read. A document
that has left stays stored for as long as an answer's sources name it, so that citations open.
"""

from typing import Any

from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import receiver
from django.utils.translation import gettext as _

from builder.accounts.models import digest
from builder.knowledge import identity, ingest
from builder.knowledge.models import Collection, Content, Document, Member, SitePage
from builder.lib import text

MAX_MEMBERS = 50_000


def path_key(path: str) -> str:
    """The `Member.key` of the editions of the file at this path."""
    return digest(identity.name_key(path))


def add_file(
    collection: Collection, path: str, file: "File[bytes]", encoding: str = "", url: str = ""
) -> tuple[Document, str]:
    """Stores a file under its path, such as "hr/leave.pdf", for `tasks.read_files` to read.

    Returns the document, and "added", "replaced" or "unchanged". Raises UnreadableFile or
    ValidationError.
    """
    path = text.storable(path)
    document = Document.objects.add(collection.owner, path, file, encoding, url)
    document.name = path[-255:]
    key = path_key(path)
    has_no_path = Q(key="") | Q(key__startswith="file-")
    from_api = collection.members.filter(has_no_path, document__name__iexact=path)
    if from_api.exists():
        from_api.update(key=key)
    return put(collection, document, key)


def put(
    collection: Collection, document: Document, key: str, page: SitePage | None = None
) -> tuple[Document, str]:
    """Makes a new document the newest edition under a key, or deletes it if it equals that one."""
    try:
        with transaction.atomic():
            kept, outcome = _put(collection, document, key, page)
    except (ValidationError, Collection.DoesNotExist):
        Document.objects.filter(pk=document.pk).discard()
        raise
    if kept != document:
        Document.objects.filter(pk=document.pk).discard()
    return kept, outcome


@transaction.atomic
def remove(members: QuerySet[Member]) -> None:
    """Takes documents out of their collections. A page that goes so is not fetched again."""
    pages = SitePage.objects.filter(pk__in=members.values("page"))
    staying = Member.objects.filter(page__in=pages).exclude(pk__in=members.values("pk"))
    pages.exclude(pk__in=staying.values("page")).update(
        problem="removed", detail="", rank=None, digest="", likeness="", validators={}, staged=None
    )
    members.delete()


def _put(
    collection: Collection, document: Document, key: str, page: SitePage | None
) -> tuple[Document, str]:
    Collection.objects.select_for_update().only("pk").get(pk=collection.pk)
    # With the content locked, its reading either has ended already, or ends later and then finds
    # what this document replaces.
    document.content.refresh_from_db(from_queryset=Content.objects.select_for_update())
    editions = collection.members.filter(key=key)
    newest = editions.select_related("document").order_by("pk").last()
    if newest and not newest.cancelled and newest.document.content_id == document.content_id:
        return newest.document, "unchanged"
    if not newest and collection.members.count() >= MAX_MEMBERS:
        message = _("A collection holds at most %(limit)s files and pages.")
        raise ValidationError(message % {"limit": f"{MAX_MEMBERS:,}"})
    document.collection = collection
    document.save()
    editions.filter(document__content__passage_count=0).delete()
    attributes = newest.attributes if newest else {}
    member = editions.create(
        collection=collection, document=document, key=key, page=page, attributes=attributes
    )
    if document.content.passage_count:
        _retire_earlier_editions(member)
    return document, "replaced" if newest else "added"


@receiver(ingest.reading_ended)
def _on_reading_ended(content: Content, **details: Any) -> None:
    if content.passage_count:
        for member in Member.objects.filter(document__content=content).exclude(key=""):
            _retire_earlier_editions(member)


def _retire_earlier_editions(member: Member) -> None:
    editions = Member.objects.filter(key=member.key, collection=member.collection_id)
    editions.filter(pk__lt=member.pk).delete()
