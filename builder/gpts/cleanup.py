"""Deletes GPTs and collections, and the files, secrets and pictures that nothing then needs."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from builder.accounts.models import Secret
from builder.functions import stored
from builder.functions.models import Grant, Registration
from builder.gpts import pictures
from builder.gpts.models import GPT, Version
from builder.knowledge import identity
from builder.knowledge.members import remove as remove_members
from builder.knowledge.models import Collection, Content, Document, Index, Member, Site, SitePage
from builder.knowledge.sites import commands as site_commands
from builder.lib import database

# Each batch is one transaction, and on SQLite every other writer waits for it.
BATCH_ROWS = 200
BATCH_PASSAGES = 5000
PAUSE_SECONDS = 0.005

# These two are for `runs`, which this package does not know.
# Sent with the ids of `documents`.
deleting_for_good = Signal()
# Sent with a `gpt`, outside any transaction.
deleting_gpt = Signal()


@transaction.atomic
def release(gpt: GPT, names: Iterable[str]) -> None:
    """Deletes each of the named things that neither the draft nor any version uses.

    A collection goes only if it is the GPT's own and serves nobody else, after the transaction.
    """
    names = set(names)
    discard(_with_editions(gpt, names) - _referenced(gpt))
    for collection in gpt.own_collections.all():
        if collection.pk in names:
            transaction.on_commit(partial(delete_if_unused, collection))


def delete(gpt: GPT) -> None:
    """Deletes a GPT. Call it in no transaction: the conversations go first, a few at a time."""
    gpt.links.filter(revoked_at=None).update(revoked_at=timezone.now())
    deleting_gpt.send(GPT, gpt=gpt)
    for collection in gpt.own_collections.all():
        delete_if_unused(collection, apart_from=gpt)
    with transaction.atomic():
        names = _referenced(gpt)
        gpt.delete()
        discard(names)


def delete_if_unused(collection: Collection, apart_from: GPT | None = None) -> None:
    """Deletes a collection, if it only holds a GPT's site and no draft or version names it."""
    drafts = GPT.objects.filter(draft__stores__icontains=collection.pk)
    versions = Version.objects.filter(frozen__stores__icontains=collection.pk)
    if apart_from:
        drafts = drafts.exclude(pk=apart_from.pk)
        versions = versions.exclude(gpt=apart_from)
    current = Collection.objects.filter(pk=collection.pk).first()
    if current and current.serves_one_site and not drafts.exists() and not versions.exists():
        delete_collection(collection)


def delete_collection(collection: Collection) -> None:
    """Deletes a collection and its documents, with what steps found in them.

    Call it in no transaction: they go a few at a time. Files that came through the API stay as
    files. GPTs keep the collection's id, by which their editors are told that it has gone.
    """
    row = Collection.objects.filter(pk=collection.pk)
    with transaction.atomic():
        row.update(everyone=False)
        collection.shares.all().delete()
        collection.sites.update(refresh=Site.Refresh.MANUAL, next_crawl_at=None)
        for site in collection.sites.all():
            site_commands.stop(site)
    elsewhere = Member.objects.exclude(collection=collection.pk).values("document")
    documents = Document.objects.filter(collection=collection.pk, purpose="")
    documents = documents.exclude(pk__in=elsewhere)
    had_documents = documents.exists()
    _delete_in_batches(documents)
    for rows in (collection.members.all(), SitePage.objects.filter(site__collection=collection)):
        while ids := list(rows.values_list("pk", flat=True)[:BATCH_ROWS]):
            rows.model.objects.filter(pk__in=ids).delete()
            _let_others_write()
    with transaction.atomic():
        # With the row locked nothing more is added, and what was added meanwhile goes too.
        if row.select_for_update().first():
            delete_documents(set(documents.values_list("pk", flat=True)))
            row.delete()
    if had_documents:
        Index.wipe_traces()


def delete_members_for_good(members: QuerySet[Member]) -> None:
    """Deletes files and pages of collections, with their other editions and what steps found.

    Call it in no transaction. A page that goes so is not fetched again. A file of the API goes
    too, unless another collection has it.
    """
    by_collection = defaultdict(list)
    for member in members.select_related("document"):
        by_collection[member.collection_id].append(member)
    for collection_id, chosen in by_collection.items():
        for ids in _batches((pk, 0) for pk in _editions_of(collection_id, chosen)):
            remove_members(Member.objects.filter(collection=collection_id, document__in=ids))
            _delete_in_batches(Document.objects.filter(pk__in=ids, member=None))
    if by_collection:
        Index.wipe_traces()


def delete_earlier_for_good(documents: QuerySet[Document]) -> None:
    """Deletes documents that have left a collection, with what steps found in them.

    Call it in no transaction. One that any collection has stays.
    """
    _delete_in_batches(documents.filter(member=None))
    Index.wipe_traces()


def gpts_using(content: Content) -> list[str]:
    """The names of the GPTs that have this file in any version, then those of its collections."""
    ids = set(content.document_set.values_list("pk", flat=True))
    gpts = GPT.objects.filter(owner=content.owner_id).prefetch_related("versions")
    names = [gpt.spec.name or _("Untitled GPT") for gpt in gpts if ids & _referenced(gpt)]
    documents = _in_collections(content)
    collections = Collection.objects.filter(
        Q(pk__in=documents.values("collection"))
        | Q(pk__in=Member.objects.filter(document__in=documents).values("collection"))
    )
    return names + [collection.title for collection in collections.order_by("created_at")]


def delete_for_good(content: Content) -> None:
    """Deletes a file from every draft, version and collection, with what steps found in it.

    Nothing else changes a version. An attachment with the same bytes belongs to its conversation,
    and stays.
    """
    with transaction.atomic():
        gpts = GPT.objects.filter(owner=content.owner_id).prefetch_related("versions")
        documents = set(content.document_set.values_list("pk", flat=True))
        ids = {pk for gpt in gpts for pk in documents & _referenced(gpt)}
        ids.update(_in_collections(content).values_list("pk", flat=True))
        remove_members(Member.objects.filter(document__in=ids))
        delete_documents(ids)
        for gpt in gpts:
            if ids & set(gpt.spec.knowledge):
                with gpt.editing() as spec:
                    spec.knowledge = [pk for pk in spec.knowledge if pk not in ids]
        for version in Version.objects.filter(gpt__owner=content.owner_id):
            if ids & set(version.spec.knowledge):
                version.frozen["knowledge"] = [pk for pk in version.spec.knowledge if pk not in ids]
                version.save()
    Index.wipe_traces()


def _in_collections(content: Content) -> QuerySet[Document]:
    """The documents with these bytes that are in a collection, or were stored for one."""
    members = Member.objects.filter(document__content=content).values("document")
    return content.document_set.filter(Q(collection__isnull=False) | Q(pk__in=members))


def _editions_of(collection_id: str, members: list[Member]) -> list[str]:
    """The ids of these members' documents and of all their other editions."""
    ids = {member.document_id for member in members}
    keys = {member.key for member in members if member.key}
    urls = {member.document.url for member in members if member.page_id}
    names = {identity.name_key(member.document.name) for member in members if not member.page_id}
    present = Member.objects.filter(collection=collection_id)
    ids.update(pk for pk, key in present.values_list("document", "key").iterator() if key in keys)
    left = Document.objects.filter(collection=collection_id, member=None)
    for pk, name, url in left.values_list("pk", "name", "url").iterator():
        if url in urls or identity.name_key(name) in names:
            ids.add(pk)
    return sorted(ids)


def _delete_in_batches(documents: QuerySet[Document]) -> None:
    for ids in _batches(list(documents.values_list("pk", "content__passage_count"))):
        delete_documents(ids)
        _let_others_write()


def _batches(rows: Iterable[tuple[str, int]]) -> Iterator[set[str]]:
    """The ids of documents, each given with its count of passages, in sets that go quickly."""
    batch: set[str] = set()
    passages = 0
    for pk, count in rows:
        batch.add(pk)
        passages += count
        if len(batch) >= BATCH_ROWS or passages >= BATCH_PASSAGES:
            yield batch
            batch = set()
            passages = 0
    if batch:
        yield batch


@transaction.atomic
def delete_documents(ids: set[str]) -> None:
    """Deletes documents, wherever they came from, with what steps found in them."""
    deleting_for_good.send(Document, documents=ids)
    documents = Document.objects.filter(pk__in=ids)
    documents.exclude(purpose="").update(purpose="")
    documents.discard()


def _let_others_write() -> None:
    database.release_connection()
    time.sleep(PAUSE_SECONDS)


def _referenced(gpt: GPT) -> set[str]:
    """The names of all that is stored for a GPT's draft and versions."""
    names = gpt.spec.stored_names.union(
        *(version.spec.stored_names for version in gpt.versions.all())
    )
    return _with_editions(gpt, names)


def _with_editions(gpt: GPT, names: set[str]) -> set[str]:
    """The names, and the earlier editions of the files among them, which stay while they do."""
    return names | Document.objects.filter(content__owner=gpt.owner_id).before(names)


def discard(names: set[str]) -> None:
    """Deletes the named documents, secrets, sign-ins, pictures and stored texts."""
    Document.objects.filter(pk__in=names).discard()
    Secret.objects.filter(pk__in=names).delete()
    Grant.objects.filter(function__in=names).delete()
    Registration.objects.filter(function__in=names).delete()
    for name in names:
        for store in (pictures, stored):
            if name.startswith(store.PREFIX):
                transaction.on_commit(partial(store.delete, name))
