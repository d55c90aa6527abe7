"""Reads a stored file into passages, by way of `reader_process`."""

import logging
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from builder.knowledge import formats, reader_versions
from builder.knowledge.matching.words import WordCollector
from builder.knowledge.models import Content, Document, Index, Passage, Rereading, Wordlist
from builder.knowledge.parts import DocumentPart, FileToRead
from builder.knowledge.problems import UnreadableFile
from builder.lib import database, disk, storage
from builder.lib.child_process import ChildMessage, ChildProcess
from builder.lib.jobs import Job, JobLost

logger = logging.getLogger(__name__)

# However many files arrive, they take no more of a worker than this.
READERS_AT_ONCE = 2
BATCH_SIZE = 200
IDLE_SECONDS = 5
# Nothing renews the job's lease while its file is fetched from remote storage.
FETCH_LEASE = timedelta(minutes=5)
NO_TEXT_PROBLEMS = ("no_text", "picture", "no_cells")

# Sent with the `content`, in the transaction that makes it ready or failed.
reading_ended = Signal()


class FileNotFetched(Exception):
    """The storage cannot give a file just now. The file is not at fault."""


class IdleReader(NamedTuple):
    """A reader process that waits for the next file."""

    child: ChildProcess
    since: float
    # A process cannot raise its priority again.
    is_low_priority: bool


# Starting a reader takes as long as reading a hundred small files, so it is kept. Oldest first.
_idle_readers: list[IdleReader] = []
_lock = threading.Lock()


@dataclass
class ReadingTotals:
    """What has been read of a file so far."""

    percent: int = 0
    pages: int = 0
    scanned_pages: int = 0
    blank_pages: list[int] = field(default_factory=list)
    passage_count: int = 0
    term_count: int = 0

    def add(self, part: DocumentPart) -> None:
        self.percent = int(part.progress * 100)
        self.pages = part.page or 0
        if part.scanned and part.passages:
            self.scanned_pages += 1
        if part.page and not part.passages:
            self.blank_pages.append(part.page)
        self.passage_count += len(part.passages)
        self.term_count += sum(passage.terms.count(" ") + 1 for passage in part.passages)


def read(file: FileToRead) -> Generator[DocumentPart | None, None, None]:
    """The parts of a file, and None for each picture read and each second of silence."""
    started = time.monotonic()
    scanned_pages = 0
    child = _start_reading(file)
    is_reusable = False
    try:
        for message in child:
            if "file" in message:
                _take_outcome(file, message)
                is_reusable = True
                return
            ocr_count = scanned_pages + max(file.expected_pictures, file.pictures_read)
            allowed_seconds = formats.MAX_MINUTES * 60 + ocr_count * formats.OCR_SECONDS
            if time.monotonic() > started + allowed_seconds:
                raise UnreadableFile("slow", allowed_seconds // 60)
            if "picture" in message:
                file.pictures_read += 1
            if "part" not in message:
                yield None
                continue
            part = DocumentPart.from_message(message["part"])
            if part.scanned:
                scanned_pages += 1
            yield part
        raise UnreadableFile("crashed")
    finally:
        if is_reusable:
            with _lock:
                _idle_readers.append(IdleReader(child, time.monotonic(), file.is_low_priority))
        else:
            child.close()


def close_idle_readers() -> None:
    with _lock:
        while _idle_readers and _idle_readers[0].since < time.monotonic() - IDLE_SECONDS:
            _idle_readers.pop(0).child.close()


def _start_reading(file: FileToRead) -> ChildProcess:
    order = file.to_message()
    with _lock:
        suitable = [idle for idle in _idle_readers if idle.is_low_priority == file.is_low_priority]
        idle = suitable[-1] if suitable else None
        if idle:
            _idle_readers.remove(idle)
    if idle and idle.child.process.poll() is None:
        idle.child.tell(order)
        return idle.child
    return ChildProcess("builder.knowledge.reader_process", order)


def _take_outcome(file: FileToRead, message: ChildMessage) -> None:
    """Fills in `file` from the reader's last message, and raises the problem that it names."""
    for name, value in message["file"].items():
        if name not in ("path", "pictures_read"):
            setattr(file, name, value)
    if "problem" in message:
        raise UnreadableFile(message["problem"], message["detail"])


def ingest(content: Content) -> None:
    """Reads a file and stores its passages or its problem, unless another worker has it."""
    if not content.claim():
        return
    file = file_to_read(content)
    with suppress(JobLost, Content.DoesNotExist):
        try:
            with fetched(content, content, file):
                _read_first(content, file)
        except UnreadableFile as error:
            _fail(content, file, error)
        except FileNotFetched:
            # It is read when this lease ends.
            content.report()


def finish(documents: QuerySet[Document]) -> None:
    """Reads these documents' typed text here and now, or waits for the worker that has one."""
    pending = Content.objects.filter(document__in=documents).exclude(due_at=None)
    while contents := list(pending.order_by("-size")):
        waiting = iter(contents)
        with ThreadPoolExecutor(1) as pool:
            # Another thread would not see the rows of an open transaction.
            has_helper = len(contents) > 1 and not connection.in_atomic_block
            helpers = [pool.submit(_ingest_in_thread, waiting)] if has_helper else []
            try:
                for content in waiting:
                    ingest(content)
            finally:
                # After Ctrl-C, the other thread is to take no more.
                contents.clear()
            database.release_connection()
            for helper in helpers:
                helper.result()
        if pending.exists():
            time.sleep(0.05)


def _ingest_in_thread(contents: Iterator[Content]) -> None:
    with closing(connection):
        for content in contents:
            ingest(content)


def file_to_read(content: Content) -> FileToRead:
    """A content as a file to read, which `fetched` gives its path."""
    suffix = content.suffix
    if not suffix:
        # A reader for its name may have been added since it was stored.
        name = content.document_set.values_list("name", flat=True).first()
        suffix = PurePath(name or "").suffix.lower()
    address = content.address
    if not address and formats.READERS.get(suffix) == "html":
        # Earlier releases kept only the address that was typed.
        address = content.document_set.exclude(url="").values_list("url", flat=True).first() or ""
    return FileToRead(
        Path(),
        suffix if suffix in formats.READERS else "",
        content.chosen_encoding,
        address=address,
        encoding_is_chosen=bool(content.encoding_is_chosen),
        encoding_may_be_guess=content.encoding_is_chosen is None,
    )


@contextmanager
def fetched(job: Job, content: Content, file: FileToRead) -> Iterator[None]:
    """Puts a content's bytes at `file.path`. What goes wrong inside becomes UnreadableFile.

    The exceptions are FileNotFetched, and the loss of the job or of the database.
    """
    is_fetched = False
    try:
        if not storage.is_local():
            job.report(due_at=timezone.now() + FETCH_LEASE)
        with storage.local_path(content.file.name or "") as path:
            file.path = path
            is_fetched = True
            job.report()
            yield
    except (UnreadableFile, JobLost, Content.DoesNotExist):
        raise
    except Exception as error:
        if disk.handle_if_full(error):
            raise UnreadableFile("no_room") from None
        if isinstance(error, database.OUTAGE_ERRORS):
            raise
        if not is_fetched and not isinstance(error, FileNotFoundError):
            logger.warning("Content %s could not be fetched: %s", content.pk, type(error))
            raise FileNotFetched from None
        logger.exception("Indexing content %s failed", content.pk)
        raise UnreadableFile("crashed") from None


def _read_first(content: Content, file: FileToRead) -> None:
    """Reads the typed text and leaves the pictures to a rereading, unless they are all there is."""
    if content.epoch > 1:
        _delete_earlier_reading(content)
    file.with_pictures = False
    try:
        findings = store_passages(content, content, file, content.first_passage)
    except UnreadableFile as error:
        if not (file.unread_pictures and error.problem in NO_TEXT_PROBLEMS):
            raise
        _delete_earlier_reading(content)
        file.with_pictures = True
        file.expected_pictures, file.unread_pictures = file.unread_pictures, 0
        file.omissions = {}
        if not file.encoding_is_chosen:
            file.encoding = ""
        findings = store_passages(content, content, file, content.first_passage)
    with transaction.atomic():
        content.succeed(**findings)
        # An upgrade may have been queued just as the file was.
        Rereading.objects.filter(content=content).delete()
        if file.unread_pictures:
            Rereading.objects.create(
                content=content,
                reason=Rereading.reason_for(file.unread_pictures),
                reader_version=content.reader_version,
                picture_count=file.unread_pictures,
            )
        reading_ended.send(Content, content=content)
        Index.changed()


def store_passages(job: Job, content: Content, file: FileToRead, first_id: int) -> dict[str, Any]:
    """Stores a file's passages from this id on. Returns the content's fields for that reading."""
    totals = ReadingTotals()
    collector = WordCollector()
    batch: list[Passage] = []
    with closing(read(file)) as parts:
        for part in parts:
            if part:
                next_id = first_id + totals.passage_count
                totals.add(part)
                for passage in _passages(content, part, next_id):
                    collector.add(f"{passage.heading}\n{passage.text}")
                    batch.append(passage)
                    if len(batch) == BATCH_SIZE:
                        _store_batch(job, content, batch, _percent(file, totals))
            job.keep_alive(_percent(file, totals))
    wordlist = Wordlist(first_id, content=content, **collector.finish()._asdict())
    _store_batch(job, content, batch, _percent(file, totals), wordlist)
    return _file_findings(file) | {
        "omissions": file.omissions,
        "pages": totals.pages,
        "blank_pages": totals.blank_pages,
        "scanned_pages": totals.scanned_pages,
        "passage_count": totals.passage_count,
        "term_count": totals.term_count,
    }


def _percent(file: FileToRead, totals: ReadingTotals) -> int:
    if file.expected_pictures and file.pictures_read:
        return min(100 * file.pictures_read // file.expected_pictures, 100)
    return totals.percent


def _file_findings(file: FileToRead) -> dict[str, Any]:
    """The content's fields that even a failed reading fills in."""
    return {
        "kind": file.kind,
        "reader_version": reader_versions.current(file.kind),
        "encoding": file.encoding,
        "encoding_is_chosen": None if file.encoding_may_be_guess else file.encoding_is_chosen,
    }


@transaction.atomic
def _store_batch(
    job: Job, content: Content, batch: list[Passage], percent: int, wordlist: Wordlist | None = None
) -> None:
    if job is not content:
        # A content is locked before its rereading, as by those who delete it.
        Content.objects.select_for_update().only("pk").get(pk=content.pk)
    job.report(percent=percent)
    Passage.objects.bulk_create(batch)
    batch.clear()
    if wordlist:
        wordlist.save(force_insert=True)


@transaction.atomic
def _delete_earlier_reading(content: Content) -> None:
    content.report()
    content.stored_passages.all().delete()
    content.vectors.all().delete()
    content.wordlists.all().delete()


def _passages(content: Content, part: DocumentPart, first_id: int) -> Iterator[Passage]:
    for pk, extracted in enumerate(part.passages, first_id):
        yield Passage(
            id=pk,
            content_id=content.pk,
            page=part.page,
            label=part.label,
            heading=part.heading,
            rows=part.rows,
            boxes=extracted.boxes,
            text=extracted.text,
            terms=extracted.terms,
        )


@transaction.atomic
def _fail(content: Content, file: FileToRead, error: UnreadableFile) -> None:
    content.report(**_file_findings(file))
    content.fail(error.problem, error.detail)
    content.stored_passages.all().delete()
    content.wordlists.all().delete()
    reading_ended.send(Content, content=content)
    Index.changed()
