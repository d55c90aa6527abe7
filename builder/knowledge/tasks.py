import threading

from celery import shared_task

from builder.knowledge import ingest
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Content
from builder.lib import jobs

# However many files arrive, they take no more of a worker than this.
_readers = threading.Semaphore(2)


@shared_task
def read_files() -> None:
    """Reads files until none is waiting, unless enough other tasks are at it."""
    while _readers.acquire(blocking=False):
        try:
            if not (content := Content.due().first()):
                break
            ingest.ingest(content)
        finally:
            _readers.release()
    ask_for_vectors()


@shared_task
def make_vectors() -> None:
    vectors.make()


def ask_for_vectors() -> None:
    if vectors.is_due():
        jobs.send(make_vectors)


def sweep() -> None:
    if Content.due().exists():
        jobs.send(read_files)
    ask_for_vectors()
    ingest.dismiss_idle_readers()
