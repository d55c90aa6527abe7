"""Makes the vectors of the passages that have none. It can stop and go on at any batch."""

import logging
import time
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np
from django.db import transaction
from django.db.models import Q, QuerySet, Sum
from django.utils import timezone
from numpy.typing import NDArray

from builder.knowledge.embedding import embedders
from builder.knowledge.models import WITHOUT_VECTORS, Content, Document, Index, Passage, Vectors
from builder.lib import database
from builder.lib.jobs import JobLost
from builder.providers.errors import ModelError

logger = logging.getLogger(__name__)


class EmbedderUnavailable(Exception):
    """Its arguments are a problem and its detail."""


@dataclass(frozen=True)
class Progress:
    working: bool = False
    downloading: bool = False
    percent: int = 0
    why: str = ""


def progress(contents: QuerySet[Content]) -> Progress:
    index = Index.get()
    if index.failed:
        return Progress(why=index.why)
    sums = contents.aggregate(
        all=Sum("passage_count", default=0), done=Sum("vector_count", default=0)
    )
    stale = (index.status == Index.Status.QUEUED or index.downloading) and sums["all"]
    if index.source == Index.Source.NONE or not (stale or sums["done"] < sums["all"]):
        return Progress()
    percent = index.percent if index.downloading else 100 * sums["done"] // sums["all"]
    return Progress(True, index.downloading, percent)


def is_due() -> bool:
    """Whether a worker should call `make`. It queues the job if there is something to do."""
    index = Index.get()
    if not index.pending and _has_work(index):
        with suppress(JobLost):
            index.again()
    return Index.due().exists()


def make(contents: QuerySet[Content] | None = None) -> None:
    index = Index.get()
    if not index.claim():
        return
    with suppress(JobLost):
        try:
            _work(index, Content.objects.all() if contents is None else contents)
        except EmbedderUnavailable as error:
            _postpone(index, *error.args)
        except ModelError as error:
            _postpone(index, "model", str(error))
        except (JobLost, *database.OUTAGES):
            raise
        except Exception:
            logger.exception("Making vectors failed")
            _postpone(index, "crashed", "")


def finish(documents: QuerySet[Document]) -> str:
    """Makes their vectors here and now, or waits for the worker that does. Says why not, if not."""
    contents = Content.objects.filter(pk__in=documents.values("content"))
    if (index := Index.get()).failed:
        with suppress(JobLost):
            index.again()
    while index.source != Index.Source.NONE and contents.filter(WITHOUT_VECTORS).exists():
        if (index := Index.get()).failed:
            return index.why
        if is_due():
            make(contents)
        else:
            time.sleep(0.2)
    return ""


def text_of(passage: Passage) -> str:
    return f"{passage.heading}\n{passage.text}".strip()


def _has_work(index: Index) -> bool:
    try:
        source = embedders.chosen(index)
    except ModelError:
        return True
    if not source:
        return bool(index.space)
    if _lacks_model(source):
        return True
    return index.space not in ("", source.space) or Content.objects.filter(WITHOUT_VECTORS).exists()


def _lacks_model(source: object) -> TypeGuard[embedders.BuiltInEmbedder]:
    """Searches need it too, and a backup brings the vectors without it."""
    return (
        isinstance(source, embedders.BuiltInEmbedder)
        and not source.folder.exists()
        and Passage.objects.exists()
    )


def _work(index: Index, contents: QuerySet[Content]) -> None:
    source = embedders.chosen(index)
    space = source.space if source else ""
    if index.space != space:
        with transaction.atomic():
            index.report(space=space)
            Vectors.objects.all().delete()
            Content.objects.update(vector_count=0)
            Index.changed()
    if _lacks_model(source):
        _download(index, source)
    # Small files go first, so that none waits for a book.
    waiting = contents.filter(WITHOUT_VECTORS).order_by("passage_count")
    while source and (batch := _next_batch(waiting, source.batch)):
        passages = Passage.objects.filter(Q(*map(_stretch, batch), _connector="OR")).defer("terms")
        texts = {passage.pk: text_of(passage) for passage in passages}
        vectors = _collect(index, source.start(list(texts.values())))
        _store(index, batch, dict(zip(texts, vectors, strict=True)))
    index.succeed(problem="", detail="", downloading=False)


def _next_batch(waiting: QuerySet[Content], size: int) -> list[tuple[Content, range]]:
    batch = []
    for content in waiting[:size]:
        count = min(content.passage_count - content.vector_count, size)
        start = content.first_passage + content.vector_count
        batch.append((content, range(start, start + count)))
        if not (size := size - count):
            break
    return batch


def _stretch(entry: tuple[Content, range]) -> Q:
    return Q(pk__range=(entry[1][0], entry[1][-1]))


def _collect(index: Index, calls: list[Future[list[embedders.Vector]]]) -> NDArray[np.int8]:
    try:
        while wait(calls, timeout=1).not_done:
            index.keep_alive(0)
        rows = [vector for call in calls for vector in call.result()]
    finally:
        for call in calls:
            call.cancel()
    if len({len(row) for row in rows}) > 1:
        raise EmbedderUnavailable("size", "")
    vectors = np.array(rows, np.float32, ndmin=2)
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-30)
    return np.asarray(np.round(vectors * (127 / largest)), np.int8)


@transaction.atomic
def _store(index: Index, batch: list[tuple[Content, range]], vectors: dict[int, Any]) -> None:
    # Meanwhile a file may have been deleted, or read again. Files are locked before the index.
    ours = Content.objects.filter(pk__in=[c.pk for c, _ in batch]).order_by("pk")
    same = set(ours.select_for_update().values_list("pk", "epoch"))
    index.report(problem="", detail="", downloading=False)
    blocks, counts = [], dict[int, list[int]]()
    for content, ids in batch:
        if (content.pk, content.epoch) in same:
            data = b"".join(vectors[pk].tobytes() for pk in ids)
            blocks.append(
                Vectors(ids[0], content=content, space=index.space, count=len(ids), data=data)
            )
            counts.setdefault(content.vector_count + len(ids), []).append(content.pk)
    # A server can put another model behind the same name.
    if len({len(v.data) // v.count for v in [*Vectors.objects.all()[:1], *blocks[:1]]}) > 1:
        raise EmbedderUnavailable("size", "")
    Vectors.objects.bulk_create(blocks)
    for count, pks in counts.items():
        Content.objects.filter(pk__in=pks).update(vector_count=count)
    Index.changed()


def _download(index: Index, source: embedders.BuiltInEmbedder) -> None:
    index.report(downloading=True, percent=0)
    percent = 0
    with closing(source.fetch()) as messages:
        for message in messages:
            if "problem" in message:
                raise EmbedderUnavailable(message["problem"], f"({message['detail']})")
            percent = message.get("percent", percent)
            index.keep_alive(percent)
    if not source.folder.exists():
        raise EmbedderUnavailable("crashed", "")
    index.report(downloading=False)


def _postpone(index: Index, problem: str, detail: str) -> None:
    later = timezone.now() + embedders.RETRY_AFTER
    index.report(
        status=Index.Status.FAILED, problem=problem, detail=detail, downloading=False, due_at=later
    )
