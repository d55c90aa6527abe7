"""Reads a stored file into passages."""

import logging
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from builder.knowledge import formats
from builder.knowledge.models import Content, Document, Index, Passage
from builder.knowledge.parts import DocumentPart, File
from builder.knowledge.problems import UnreadableFile
from builder.lib import database, disk, storage
from builder.lib.child_process import ChildProcess
from builder.lib.jobs import JobLost

logger = logging.getLogger(__name__)

BATCH = 200
IDLE_SECONDS = 5
FETCHING = timedelta(minutes=5)

# Sent with the `content`, in the transaction that makes it ready or failed.
reading_ended = Signal()

# Starting a reader takes as long as reading a hundred small files, so it waits for the next.
_idle: list[tuple[float, ChildProcess]] = []
_lock = threading.Lock()


def read(file: File) -> Generator[DocumentPart | None, None, None]:
    """The parts of a file, and None for each second that the reader is silent."""
    started, allowed = time.monotonic(), formats.MAX_MINUTES * 60
    child = _reader({"path": str(file.path), "suffix": file.suffix, "encoding": file.encoding})
    ended = False
    try:
        for message in child:
            if "file" in message:
                vars(file).update(message["file"], path=file.path)
                if "problem" in message:
                    raise UnreadableFile(message["problem"], message["detail"])
                ended = True
                return
            if time.monotonic() > started + allowed:
                raise UnreadableFile("slow", allowed // 60)
            part = DocumentPart(**message["part"]) if message else None
            allowed += formats.OCR_SECONDS if part and part.scanned else 0
            yield part
        raise UnreadableFile("crashed")
    finally:
        if ended:
            with _lock:
                _idle.append((time.monotonic(), child))
        else:
            child.close()


def dismiss_idle_readers() -> None:
    with _lock:
        while _idle and _idle[0][0] < time.monotonic() - IDLE_SECONDS:
            _idle.pop(0)[1].close()


def _reader(order: dict[str, str]) -> ChildProcess:
    with _lock:
        child = _idle.pop()[1] if _idle else None
    if child and child.process.poll() is None:
        child.tell(order)
        return child
    return ChildProcess("builder.knowledge.reader_process", order)


def ingest(content: Content) -> None:
    if not content.claim():
        return
    file = File(Path(), content.suffix, content.encoding)
    with suppress(JobLost):
        try:
            if not storage.is_local():
                content.report(due_at=timezone.now() + FETCHING)
            with storage.on_disk(content.file.name or "") as file.path:
                content.report()
                _index(content, file)
        except UnreadableFile as error:
            _fail(content, file, error)
        except JobLost:
            raise
        except Exception as error:
            if disk.was_full(error):
                return _fail(content, file, UnreadableFile("no_room"))
            # In these two the file is not at fault, and is read again when its lease ends.
            if isinstance(error, database.OUTAGES):
                raise
            if file.path == Path() and not isinstance(error, FileNotFoundError):
                logger.warning("Content %s could not be fetched: %s", content.pk, type(error))
                return content.report()
            logger.exception("Indexing content %s failed", content.pk)
            _fail(content, file, UnreadableFile("crashed"))


def finish(documents: QuerySet[Document]) -> None:
    """Reads these here and now, or waits for the worker that has taken one."""
    pending = Content.objects.filter(document__in=documents).exclude(due_at=None)
    while contents := list(pending.all()):
        for content in contents:
            ingest(content)
        if pending.exists():
            time.sleep(0.05)


def _index(content: Content, file: File) -> None:
    if content.epoch > 1:
        with transaction.atomic():
            content.report()
            content.passages.all().delete()
            content.vectors.all().delete()
    batch: list[Passage] = []
    count = term_count = pages = scanned = percent = 0
    blank_pages = []
    for part in read(file):
        if part:
            percent, pages = int(part.done * 100), part.page or 0
            scanned += part.scanned and bool(part.passages)
            if part.page and not part.passages:
                blank_pages.append(part.page)
            for passage in _passages(content, part, count):
                batch.append(passage)
                count, term_count = count + 1, term_count + passage.terms.count(" ") + 1
                if len(batch) == BATCH:
                    with transaction.atomic():
                        content.report(percent=percent)
                        Passage.objects.bulk_create(batch)
                    batch.clear()
        content.keep_alive(percent)
    with transaction.atomic():
        content.succeed(
            encoding=file.encoding,
            kind=file.kind,
            hidden_sheets=file.hidden_sheets,
            pages=pages,
            blank_pages=blank_pages,
            scanned_pages=scanned,
            passage_count=count,
            term_count=term_count,
        )
        Passage.objects.bulk_create(batch)
        reading_ended.send(Content, content=content)
        Index.changed()


def _passages(content: Content, part: DocumentPart, position: int) -> Iterator[Passage]:
    place = {"page": part.page, "label": part.label, "heading": part.heading, "rows": part.rows}
    for pk, (text, terms, boxes) in enumerate(part.passages, content.first_passage + position):
        yield Passage(pk, content.pk, text=text, terms=terms, boxes=boxes, **place)


@transaction.atomic
def _fail(content: Content, file: File, error: UnreadableFile) -> None:
    content.report(kind=file.kind, encoding=file.encoding)
    content.fail(error.problem, error.detail)
    content.passages.all().delete()
    reading_ended.send(Content, content=content)
    Index.changed()
