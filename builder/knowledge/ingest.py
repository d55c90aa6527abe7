"""Reads a stored file into passages."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from django.db import transaction
from django.db.models import QuerySet

from builder.child import Child
from builder.jobs import Superseded
from builder.knowledge import formats
from builder.knowledge.models import POSITION_BITS, Content, Document, Passage
from builder.knowledge.parts import Part
from builder.knowledge.problems import Unreadable

logger = logging.getLogger(__name__)

BATCH = 200


def read(path: Path, suffix: str) -> Iterator[Part | None]:
    """The parts of a file, and None for each second that the reader is silent."""
    deadline = time.monotonic() + formats.MAX_MINUTES * 60
    order = {"path": str(path), "suffix": suffix}
    with closing(Child("builder.knowledge.reading", order)) as child:
        for message in child:
            if "end" in message:
                return
            if "problem" in message:
                raise Unreadable(message["problem"], message["detail"])
            if time.monotonic() > deadline:
                raise Unreadable("slow", formats.MAX_MINUTES)
            yield Part(**message["part"]) if message else None
    raise Unreadable("crashed")


def ingest(content: Content) -> None:
    if not content.claim():
        return
    with suppress(Superseded):
        try:
            _index(content)
        except Unreadable as error:
            _fail(content, error)
        except Superseded:
            raise
        except Exception:
            logger.exception("Indexing content %s failed", content.pk)
            _fail(content, Unreadable("crashed"))


def finish(documents: QuerySet[Document]) -> None:
    """Reads these here and now, or waits for the worker that has taken one."""
    while pending := Content.objects.filter(document__in=documents).exclude(due_at=None):
        for content in pending:
            ingest(content)
        time.sleep(0.05)


def _index(content: Content) -> None:
    with transaction.atomic():
        content.report()
        content.passages.all().delete()
    batch: list[Passage] = []
    count = term_count = pages = percent = 0
    blank_pages = []
    for part in read(Path(content.file.path), content.suffix):
        if part:
            percent, pages = int(part.done * 100), part.page or 0
            if part.page and not part.passages:
                blank_pages.append(part.page)
            for text, terms in part.passages:
                place = {"page": part.page, "heading": part.heading}
                pk = content.pk << POSITION_BITS | count
                batch.append(Passage(pk, content.pk, text=text, terms=terms, **place))
                count, term_count = count + 1, term_count + terms.count(" ") + 1
                if len(batch) == BATCH:
                    _store(content, batch, percent)
        content.keep_alive(percent)
    _store(content, batch, percent)
    content.succeed(
        pages=pages, blank_pages=blank_pages, passage_count=count, term_count=term_count
    )


@transaction.atomic
def _store(content: Content, batch: list[Passage], percent: int) -> None:
    content.report(percent=percent)
    Passage.objects.bulk_create(batch)
    batch.clear()


@transaction.atomic
def _fail(content: Content, error: Unreadable) -> None:
    content.fail(error.problem, error.detail)
    content.passages.all().delete()
