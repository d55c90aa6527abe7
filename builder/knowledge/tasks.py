"""The background work of the knowledge base: reading and rereading files, and their vectors."""

import threading
import time

from celery import shared_task
from django.utils import timezone

from builder.knowledge import ingest, rereading, slots, upgrades
from builder.knowledge.datatables import readings
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Collection, Content, Rereading, TableReading
from builder.knowledge.reranking import downloads
from builder.lib import jobs

_reader_slots = threading.Semaphore(ingest.READERS_AT_ONCE)
# Each reason has a place of its own, so that two pictures never wait for a thousand.
_rereader_slots = {reason: threading.Lock() for reason in Rereading.Reason.values}
_purger_slot = threading.Lock()
_tables_slot = threading.Lock()

UPGRADE_CHECK_SECONDS = 3600
_next_upgrade_check_at = 0.0


@shared_task
def read_files() -> None:
    """Reads files until none is waiting, unless enough other tasks are at it."""
    while _reader_slots.acquire(blocking=False):
        try:
            content = Content.due().first()
            if not content:
                break
            ingest.ingest(content)
            readings.queue(Content.objects.filter(pk=content.pk))
        finally:
            _reader_slots.release()
    ask_for_tables()
    ask_for_rereadings()
    ask_for_vectors()


@shared_task
def reread_files(reason: str) -> None:
    """Does the rereadings that have this reason, unless another task is at it."""
    if not _rereader_slots[reason].acquire(blocking=False):
        return
    try:
        while job := rereading.next_due(reason):
            rereading.work(job)
    finally:
        _rereader_slots[reason].release()
    upgrades.forget_finished()
    readings.queue_outdated()
    ask_for_vectors()


@shared_task
def read_tables() -> None:
    """Takes the tables from the spreadsheets that wait, unless another task is at it."""
    if not _tables_slot.acquire(blocking=False):
        return
    try:
        while job := TableReading.due().first():
            readings.work(job)
    finally:
        _tables_slot.release()


@shared_task
def purge_readings() -> None:
    if _purger_slot.acquire(blocking=False):
        try:
            slots.purge()
        finally:
            _purger_slot.release()


@shared_task
def make_vectors() -> None:
    vectors.make()


@shared_task
def download_reranker() -> None:
    downloads.work()


# Messages that wait in a broker across an upgrade have this name.
@shared_task(name="builder.knowledge.stores.note_use")
def note_use(*ids: str) -> None:
    """Puts off these stores' expiry. It is a task so that a search never waits for a writer."""
    Collection.objects.filter(pk__in=ids).update(used_at=timezone.now())


def ask_for_rereadings() -> None:
    if not Rereading.due().exists():
        return
    for reason, slot in _rereader_slots.items():
        if not slot.locked() and rereading.next_due(reason):
            jobs.send_on_commit(reread_files, reason)


def ask_for_tables() -> None:
    if not _tables_slot.locked() and TableReading.due().exists():
        jobs.send_on_commit(read_tables)


def ask_for_vectors() -> None:
    if vectors.is_due():
        jobs.send_on_commit(make_vectors)


def ask_for_reranker() -> None:
    if downloads.is_due():
        jobs.send_on_commit(download_reranker)


def sweep() -> None:
    """Sends the tasks for work that is due, in case their messages were lost."""
    global _next_upgrade_check_at
    if Content.due().exists():
        jobs.send_on_commit(read_files)
    if time.monotonic() >= _next_upgrade_check_at:
        upgrades.queue()
        readings.queue(Content.objects.all())
        readings.queue_outdated()
        _next_upgrade_check_at = time.monotonic() + UPGRADE_CHECK_SECONDS
    ask_for_rereadings()
    ask_for_tables()
    if slots.purgeable().exists():
        jobs.send_on_commit(purge_readings)
    ask_for_vectors()
    ask_for_reranker()
    ingest.close_idle_readers()
