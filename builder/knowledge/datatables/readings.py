"""Takes the tables from stored spreadsheets, by way of `extraction_process`, and stores them.

They go in the database, so every worker has them, a backup holds them, and they are deleted with
their file. A new reading's blocks are stored beside the old ones, under its own epoch, and one
transaction puts them in use.
"""

import base64
import logging
import threading
import time
from collections.abc import Collection
from contextlib import closing, suppress
from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from builder.knowledge import formats, ingest
from builder.knowledge.models import ColumnBlock, Content, TableReading
from builder.knowledge.parts import FileToRead
from builder.knowledge.problems import UnreadableFile
from builder.lib import database, disk
from builder.lib.child_process import ChildMessage, ChildProcess
from builder.lib.jobs import JobLost

logger = logging.getLogger(__name__)

# Raise it when a file gives other tables than before. Stored files are then read again.
VERSION = 1
MAX_ATTEMPTS = 3
# After a fault that is not the file's: of the disk or the storage.
RETRY_AFTER = timedelta(minutes=10)
# The most that is stored in one transaction.
BATCH_BYTES = 2**20
BATCH_SIZE = 500
# For files that a chat waits for. The background task has a place of its own besides.
_wanted_slots = threading.Semaphore(2)


def is_spreadsheet(prefix: str = "") -> Q:
    """Matches the contents that can have tables. Until one is read, its suffix must tell."""
    is_read = Q(**{f"{prefix}kind__in": formats.TABLE_READERS})
    is_unread = Q(**{f"{prefix}kind": "", f"{prefix}suffix__in": formats.TABLE_SUFFIXES})
    return (is_read | is_unread) & ~Q(**{f"{prefix}status": Content.Status.FAILED})


def queue(contents: QuerySet[Content]) -> None:
    """Queues a reading for each of these files that is a spreadsheet and has none."""
    lacking = contents.filter(is_spreadsheet(), table_reading=None)
    # A worker with nothing to do takes no write lock.
    if not lacking.exists():
        return
    with transaction.atomic():
        # The lock keeps a file from being deleted meanwhile.
        locked = lacking.order_by("pk").select_for_update(of=["self"])
        sizes = dict(locked.values_list("pk", "size"))
        jobs = [TableReading(content_id=pk) for pk in sorted(sizes, key=sizes.__getitem__)]
        TableReading.objects.bulk_create(jobs, BATCH_SIZE, ignore_conflicts=True)


def queue_outdated() -> None:
    """Queues the files that an older release read, or that are now read in another encoding."""
    has_other_encoding = Q(content__status=Content.Status.READY, status=TableReading.Status.READY)
    has_other_encoding &= ~Q(encoding=F("content__encoding"))
    outdated = TableReading.objects.filter(Q(version__lt=VERSION) | has_other_encoding, due_at=None)
    if outdated.exists():
        outdated.update(status=TableReading.Status.QUEUED, due_at=timezone.now(), attempts=0)


def hurry(content_ids: Collection[int]) -> bool:
    """Has a thread read those of these files that wait. Returns whether any is worth waiting for.

    A chat then need not wait behind a library that the background task is working through.
    """
    unread = Content.objects.filter(is_spreadsheet(), pk__in=content_ids)
    queue(unread)
    jobs = TableReading.objects.filter(content__in=unread, tables_epoch=0, problem="")
    if jobs.filter(due_at__lte=timezone.now()).exists() and _wanted_slots.acquire(blocking=False):
        threading.Thread(target=_work_on, args=[jobs], name="tables", daemon=True).start()
    return jobs.exclude(due_at=None).exists()


def _work_on(jobs: QuerySet[TableReading]) -> None:
    try:
        with closing(connection):
            while job := jobs.filter(due_at__lte=timezone.now()).order_by("content__size").first():
                work(job)
    except database.OUTAGE_ERRORS as error:
        logger.warning("Tables could not be stored: %s", type(error))
    finally:
        _wanted_slots.release()


def work(job: TableReading) -> None:
    """Reads a file's tables and stores them or their problem, unless another worker has it."""
    if not job.claim():
        return
    with suppress(JobLost, Content.DoesNotExist):
        try:
            _read(job)
        except ingest.FileNotFetched:
            _put_off(job, "crashed")
        except UnreadableFile as error:
            if error.problem == "no_room":
                job.attempts = 0
                _put_off(job, error.problem)
            else:
                _fail(job, error)


def _read(job: TableReading) -> None:
    if job.attempts >= MAX_ATTEMPTS:
        raise UnreadableFile("crashed")
    job.report(attempts=job.attempts + 1)
    content = Content.objects.get(pk=job.content_id)
    file = ingest.file_to_read(content)
    is_read = content.status == Content.Status.READY
    if is_read:
        file.encoding = content.encoding
    with ingest.fetched(job, content, file):
        tables, encoding = _store_blocks(job, file)
    with transaction.atomic():
        job.succeed(
            tables=tables,
            tables_epoch=job.epoch,
            version=VERSION,
            encoding=content.encoding if is_read else encoding,
            attempts=0,
            problem="",
            detail="",
        )
        _delete_unused_blocks(job)


def _store_blocks(job: TableReading, file: FileToRead) -> tuple[list[dict[str, Any]], str]:
    """Stores the blocks of a file's tables. Returns their summaries, and the file's encoding."""
    deadline = time.monotonic() + formats.MAX_MINUTES * 60
    tables: list[dict[str, Any]] = []
    batch: list[ColumnBlock] = []
    module = "builder.knowledge.datatables.extraction_process"
    with closing(ChildProcess(module, file.to_message())) as child:
        for message in child:
            if "problem" in message:
                raise UnreadableFile(message["problem"], message["detail"])
            if "encoding" in message:
                _store_batch(job, batch)
                return tables, message["encoding"]
            if "table" in message:
                tables.append(message["table"])
            if "block" in message:
                batch.append(_block(job, len(tables) - 1, message))
                if len(batch) == BATCH_SIZE or _size(batch) > BATCH_BYTES:
                    _store_batch(job, batch)
            if time.monotonic() > deadline:
                raise UnreadableFile("slow", formats.MAX_MINUTES)
            job.keep_alive(0)
    raise UnreadableFile("crashed")


def _block(job: TableReading, table: int, message: ChildMessage) -> ColumnBlock:
    return ColumnBlock(
        reading=job,
        epoch=job.epoch,
        table=table,
        column=message["column"],
        first_row=message["first_row"],
        data=base64.b64decode(message["block"]),
    )


def _size(batch: list[ColumnBlock]) -> int:
    return sum(len(block.data) for block in batch)


@transaction.atomic
def _store_batch(job: TableReading, batch: list[ColumnBlock]) -> None:
    disk.require_space(_size(batch))
    # A content is locked before its reading, as by those who delete it.
    Content.objects.select_for_update().only("pk").get(pk=job.content_id)
    job.report()
    ColumnBlock.objects.bulk_create(batch)
    batch.clear()


def _delete_unused_blocks(job: TableReading) -> None:
    job.blocks.exclude(epoch=job.tables_epoch).delete()


@transaction.atomic
def _put_off(job: TableReading, problem: str) -> None:
    job.report(
        status=TableReading.Status.QUEUED,
        due_at=timezone.now() + RETRY_AFTER,
        attempts=job.attempts,
        problem=problem,
    )
    _delete_unused_blocks(job)


@transaction.atomic
def _fail(job: TableReading, error: UnreadableFile) -> None:
    job.report(version=VERSION)
    job.fail(error.problem, error.detail)
    _delete_unused_blocks(job)
