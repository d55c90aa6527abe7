"""The background work of the knowledge base: reading files, and making their vectors."""

import threading

from celery import shared_task
from django.utils import timezone

from builder.knowledge import ingest
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Content, Store
from builder.lib import jobs

# However many files arrive, they take no more of a worker than this.
_reader_slots = threading.Semaphore(2)


@shared_task
def read_files() -> None:
    """Reads files until none is waiting, unless enough other tasks are at it."""
    while _reader_slots.acquire(blocking=False):
        try:
            content = Content.due().first()
            if not content:
                break
            ingest.ingest(content)
        finally:
            _reader_slots.release()
    ask_for_vectors()


@shared_task
def make_vectors() -> None:
    vectors.make()


# Messages that wait in a broker across an upgrade have this name.
@shared_task(name="builder.knowledge.stores.note_use")
def note_use(*ids: str) -> None:
    """Puts off these stores' expiry. It is a task so that a search never waits for a writer."""
    Store.objects.filter(pk__in=ids).update(used_at=timezone.now())


def ask_for_vectors() -> None:
    if vectors.is_due():
        jobs.send_on_commit(make_vectors)


def sweep() -> None:
    """Sends the tasks for work that is due, in case their messages were lost."""
    if Content.due().exists():
        jobs.send_on_commit(read_files)
    ask_for_vectors()
    ingest.close_idle_readers()
