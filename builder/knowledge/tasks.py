import threading

from celery import shared_task

from builder import jobs
from builder.knowledge.ingest import ingest
from builder.knowledge.models import Content

# However many files arrive, they take no more of a worker than this.
_readers = threading.Semaphore(2)


@shared_task
def read_files() -> None:
    """Reads files until none is waiting, unless enough other tasks are at it."""
    while Content.due().exists() and _readers.acquire(blocking=False):
        try:
            if content := Content.due().first():
                ingest(content)
        finally:
            _readers.release()


def sweep() -> None:
    if Content.due().exists():
        jobs.send(read_files)
