"""Deletes what has expired, and the files that a crash left with nothing to name them."""

import logging
import time
from collections.abc import Iterator
from datetime import datetime, timedelta

from celery import shared_task
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import DEFAULT_DB_ALIAS, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Exists, OuterRef
from django.utils import timezone

from builder.accounts.models import Tally
from builder.functions import stored
from builder.functions.models import Grant
from builder.gpts import cleanup as gpt_cleanup
from builder.gpts import pictures
from builder.gpts.models import GPT, Version
from builder.knowledge.models import Collection, Content, Document
from builder.lib import jobs, storage
from gptsmith.once.models import Submission
from runs.engine import specs
from runs.engine.models import Attachment, Conversation, Source
from runs.tools.models import Memory, Permit

logger = logging.getLogger(__name__)

EVERY_SECONDS = 6 * 3600
# A file is stored before the row that names it, and a form may stay open in between.
ORPHAN_AGE = timedelta(days=1)
# How many documents are looked at, and at most discarded, in one go.
BATCH_SIZE = 100
FOLDERS = ("knowledge", "conversations", "pictures", "openapi")
# The folder that holds an empty file for each database that has used this storage.
DATABASE_MARKS = "databases"

_next_tidy_at = 0.0


def sweep() -> None:
    """Sends the `tidy` task when the process starts, and every few hours after that."""
    global _next_tidy_at
    if time.monotonic() >= _next_tidy_at:
        _next_tidy_at = time.monotonic() + EVERY_SECONDS
        jobs.send_on_commit(tidy)


@shared_task
def tidy() -> None:
    """Deletes expired rows, then the documents and files that nothing names."""
    now = timezone.now()
    Session.objects.filter(expire_date__lt=now).delete()
    Tally.objects.filter(ends_at__lt=now).delete()
    Submission.forget_old()
    _forget_visitors()
    specs.forget_unused()
    _delete_unused_sites(older_than=now - ORPHAN_AGE)
    _discard_orphaned_documents(older_than=now - ORPHAN_AGE)
    if _is_only_database():
        _delete_orphaned_files(older_than=now - ORPHAN_AGE)


def stored_files() -> Iterator[str]:
    """The names of all the files in storage, but for the marks of databases."""
    return (name for name in storage.list_files() if not name.startswith(f"{DATABASE_MARKS}/"))


def named_files(alias: str = DEFAULT_DB_ALIAS) -> set[str]:
    """The names of the stored files that rows of this database refer to."""
    names: set[str] = set()
    for model in (Content, Attachment):
        names.update(model.objects.using(alias).values_list("file", flat=True))
    for reference in _spec_references(alias):
        for store in (pictures, stored):
            if reference.startswith(store.PREFIX):
                names.add(store.path(reference))
    return names


def _spec_references(alias: str) -> set[str]:
    """The ids of the documents, pictures and so on that any draft or version refers to."""
    references: set[str] = set()
    for model in (GPT, Version):
        for row in model.objects.using(alias).iterator(100):
            references.update(row.spec.stored_names)
    return references


def _discard_orphaned_documents(older_than: datetime) -> None:
    attached = Attachment.objects.exclude(document=None).values("document")
    old = Document.objects.filter(
        purpose="", successors=None, member=None, created_at__lt=older_than
    )
    is_cited = Exists(Source.objects.filter(document=OuterRef("pk")))
    orphans = old.exclude(pk__in=attached).exclude(is_cited, collection__isnull=False)
    if not orphans.exists():
        return
    references = _spec_references(DEFAULT_DB_ALIAS)
    ids = orphans.order_by("pk").values_list("pk", flat=True)
    last = ""
    while batch := list(ids.filter(pk__gt=last)[:BATCH_SIZE]):
        last = batch[-1]
        if unnamed := set(batch) - references:
            orphans.filter(pk__in=unnamed).discard()


def _delete_unused_sites(older_than: datetime) -> None:
    """Deletes the sites that were made for a GPT and have left it, as by a restored version."""
    for collection in Collection.objects.exclude(gpt=None).filter(created_at__lt=older_than):
        gpt_cleanup.delete_if_unused(collection)


def _delete_orphaned_files(older_than: datetime) -> None:
    candidates = {name for folder in FOLDERS for name in storage.list_files(folder)}
    if not candidates:
        return
    for name in candidates - named_files():
        if default_storage.get_modified_time(name) < older_than:
            default_storage.delete(name)


def _forget_visitors() -> None:
    """Deletes all that belongs to visitors who have not chatted for VISITOR_DAYS."""
    since = timezone.now() - timedelta(days=settings.VISITOR_DAYS)
    recent_visitors = Conversation.objects.filter(updated_at__gte=since).values("visitor")
    expired = Conversation.objects.exclude(visitor="").exclude(visitor__in=recent_visitors)
    for pk in list(expired.values_list("pk", flat=True)):
        with transaction.atomic():
            expired.filter(pk=pk).delete()
    for model in (Memory, Permit, Grant):
        old = model.objects.exclude(visitor="").filter(created_at__lt=since)
        old.exclude(visitor__in=recent_visitors).delete()


def _is_only_database() -> bool:
    """Whether no other database has used this storage. It also leaves this one's mark.

    Started on another database, as by a forgotten DATABASE_URL, all files would look orphaned.
    """
    created_at = MigrationRecorder.Migration.objects.earliest("pk").applied
    our_mark = f"{DATABASE_MARKS}/{created_at:%Y%m%dT%H%M%S%f}"
    marks = set(storage.list_files(DATABASE_MARKS))
    if our_mark not in marks:
        default_storage.save(our_mark, ContentFile(b""))
    if marks - {our_mark}:
        logger.warning(
            "Another database has used these files (see %s/), so all are kept", DATABASE_MARKS
        )
        return False
    return True
