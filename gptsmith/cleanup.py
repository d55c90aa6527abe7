"""Deletes what has expired, and the files that a crash left with nothing to name them."""

import logging
import time
from collections.abc import Iterator
from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import DEFAULT_DB_ALIAS, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from builder.accounts.models import Tally
from builder.functions import stored
from builder.functions.models import Grant
from builder.gpts import pictures
from builder.gpts.models import GPT, Version
from builder.knowledge.models import Content, Document
from builder.lib import jobs, storage
from gptsmith.once.models import Submission
from runs.engine import specs
from runs.engine.models import Attachment, Conversation
from runs.tools.models import Memory, Permit

logger = logging.getLogger(__name__)

EVERY_SECONDS = 6 * 3600
# A file is stored before the row that names it, and a form may stay open in between.
UNCLAIMED = timedelta(days=1)
FOLDERS = ("knowledge", "conversations", "pictures", "openapi")
# Holds an empty file for each database that has used this storage.
USERS = "databases"

_next = 0.0


def sweep() -> None:
    global _next
    if time.monotonic() >= _next:
        _next = time.monotonic() + EVERY_SECONDS
        jobs.send(tidy)


@shared_task
def tidy() -> None:
    now = timezone.now()
    Session.objects.filter(expire_date__lt=now).delete()
    Tally.objects.filter(ends_at__lt=now).delete()
    Submission.forget_old()
    _forget_visitors()
    specs.forget_unused()
    loose = Document.objects.filter(purpose="", successors=None, created_at__lt=now - UNCLAIMED)
    loose = loose.exclude(pk__in=Attachment.objects.exclude(document=None).values("document"))
    if candidates := set(loose.values_list("pk", flat=True)):
        for pk in candidates - _held(DEFAULT_DB_ALIAS):
            Document.objects.filter(pk=pk).discard()
    if _is_sole_user():
        found = {name for folder in FOLDERS for name in storage.names(folder)}
        for name in found - named_files() if found else []:
            if default_storage.get_modified_time(name) < now - UNCLAIMED:
                default_storage.delete(name)


def stored_files() -> Iterator[str]:
    """All but the marks of databases."""
    return (name for name in storage.names() if not name.startswith(f"{USERS}/"))


def named_files(alias: str = DEFAULT_DB_ALIAS) -> set[str]:
    names = {
        name
        for table in (Content, Attachment)
        for name in table.objects.using(alias).values_list("file", flat=True)
    }
    held = _held(alias)
    return names | {
        s.path(name) for s in (pictures, stored) for name in held if name.startswith(s.PREFIX)
    }


def _held(alias: str) -> set[str]:
    return {
        name
        for table in (GPT, Version)
        for row in table.objects.using(alias).iterator(100)
        for name in row.spec.held
    }


def _forget_visitors() -> None:
    since = timezone.now() - timedelta(settings.VISITOR_DAYS)
    lately = Conversation.objects.filter(updated_at__gte=since).values("visitor")
    theirs = Conversation.objects.exclude(visitor="").exclude(visitor__in=lately)
    for pk in list(theirs.values_list("pk", flat=True)):
        with transaction.atomic():
            theirs.filter(pk=pk).delete()
    for table in (Memory, Permit, Grant):
        old = table.objects.exclude(visitor="").filter(created_at__lt=since)
        old.exclude(visitor__in=lately).delete()


def _is_sole_user() -> bool:
    """Started on another database, as by a forgotten DATABASE_URL, all files would look lost."""
    born = MigrationRecorder.Migration.objects.earliest("pk").applied
    ours = f"{USERS}/{born:%Y%m%dT%H%M%S%f}"
    if ours not in (users := set(storage.names(USERS))):
        default_storage.save(ours, ContentFile(b""))
    if users - {ours}:
        logger.warning("Another database has used these files (see %s/), so all are kept", USERS)
    return not users - {ours}
