"""Makes the vectors of the passages that have none. It can stop and go on at any batch."""

import logging
import os
import time
from collections import defaultdict
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.db.models import Q, QuerySet, Sum
from django.utils import timezone
from numpy.typing import NDArray

from builder.knowledge.embedding import embedders, local_model
from builder.knowledge.ingest import READERS_AT_ONCE
from builder.knowledge.models import WITHOUT_VECTORS, Content, Document, Index, Passage, Vectors
from builder.lib import database
from builder.lib.jobs import Job, JobLost
from builder.providers.builtin.download import DownloadFailed
from builder.providers.errors import ModelError

logger = logging.getLogger(__name__)

# The longest that each batch waits for the readers, so that long scans cannot stop all vectors.
YIELD_SECONDS = 30


class EmbedderUnavailable(Exception):
    """No vectors can be made for now. `problem` is a key of `problems.EMBEDDING_PROBLEMS`."""

    def __init__(self, problem: str, detail: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.detail = detail


@dataclass(frozen=True)
class Progress:
    """How far the vectors of some files have come, for a page to show."""

    working: bool = False
    downloading: bool = False
    percent: int = 0
    # Why no vectors can be made, if none can.
    error_message: str = ""


@dataclass(frozen=True)
class PassageRange:
    """Consecutive passages of one file, whose vectors are stored in one row."""

    content: Content
    ids: range


def progress(contents: QuerySet[Content]) -> Progress:
    index = Index.get()
    if index.failed:
        return Progress(error_message=index.error_message)
    totals = contents.aggregate(
        passages=Sum("passage_count", default=0), vectors=Sum("vector_count", default=0)
    )
    if index.source == Index.Source.NONE or not totals["passages"]:
        return Progress()
    if index.downloading:
        return Progress(working=True, downloading=True, percent=index.percent)
    if index.status == Index.Status.QUEUED or totals["vectors"] < totals["passages"]:
        return Progress(working=True, percent=100 * totals["vectors"] // totals["passages"])
    return Progress()


def is_due() -> bool:
    """Whether a worker should call `make`. It queues the job if there is something to do."""
    index = Index.get()
    if not index.pending and _has_work(index):
        with suppress(JobLost):
            index.again()
    return Index.due().exists()


def make(contents: QuerySet[Content] | None = None) -> None:
    """Makes the missing vectors of these files, or of all, unless another worker is at it."""
    index = Index.get()
    if not index.claim():
        return
    if contents is None:
        contents = Content.objects.all()
    with suppress(JobLost):
        try:
            _embed_all(index, contents)
        except EmbedderUnavailable as error:
            _postpone(index, error.problem, error.detail)
        except ModelError as error:
            _postpone(index, "model", str(error))
        except (JobLost, *database.OUTAGE_ERRORS):
            raise
        except Exception:
            logger.exception("Making vectors failed")
            _postpone(index, "crashed", "")


def finish(documents: QuerySet[Document]) -> str:
    """Makes these documents' vectors here and now, or waits for the worker that does.

    Returns why they cannot be made, or an empty string.
    """
    contents = Content.objects.filter(pk__in=documents.values("content"))
    index = Index.get()
    if index.failed:
        with suppress(JobLost):
            index.again()
    while index.source != Index.Source.NONE and contents.filter(WITHOUT_VECTORS).exists():
        index = Index.get()
        if index.failed:
            return index.error_message
        if is_due():
            make(contents)
        else:
            time.sleep(0.2)
    return ""


def text_of(passage: Passage) -> str:
    """What is embedded for a passage."""
    return f"{passage.heading}\n{passage.text}".strip()


def _has_work(index: Index) -> bool:
    try:
        embedder = embedders.chosen(index)
    except ModelError:
        return True
    if not embedder:
        return bool(index.space)
    if _needs_download(embedder) or index.space not in ("", embedder.space):
        return True
    return Content.objects.filter(WITHOUT_VECTORS).exists()


def _needs_download(embedder: embedders.Embedder | None) -> bool:
    """Whether the built-in model is chosen and missing, while there are passages to search.

    Searches need the model too, and a backup brings the vectors without it.
    """
    return (
        isinstance(embedder, embedders.BuiltInEmbedder)
        and not embedders.MODEL.folder.exists()
        and Passage.objects.exists()
    )


def _embed_all(index: Index, contents: QuerySet[Content]) -> None:
    embedder = embedders.chosen(index)
    space = embedder.space if embedder else ""
    if index.space != space:
        _change_space(index, space)
    if _needs_download(embedder):
        _download(index)
    # Small files go first, so that none waits for a book.
    waiting = contents.filter(WITHOUT_VECTORS).order_by("passage_count")
    while embedder and (batch := _next_batch(waiting, embedder.batch_size)):
        texts = _texts(batch)
        if isinstance(embedder, embedders.BuiltInEmbedder):
            _yield_to_readers(index)
        vectors = quantize(wait_for(index, embedder.start(list(texts.values()))))
        _store(index, batch, dict(zip(texts, vectors, strict=True)))
    index.succeed(problem="", detail="", downloading=False)


def _yield_to_readers(index: Index) -> None:
    """Waits a while if the readers need every core, as search by keyword comes first."""
    deadline = time.monotonic() + YIELD_SECONDS
    while _are_readers_busy() and time.monotonic() < deadline:
        index.keep_alive(index.percent)
        time.sleep(0.2)


def _are_readers_busy() -> bool:
    unread = Content.objects.exclude(due_at=None)
    if min(unread.count(), READERS_AT_ONCE) < (os.cpu_count() or 1):
        return False
    return unread.filter(due_at__gt=timezone.now()).exists()


@transaction.atomic
def _change_space(index: Index, space: str) -> None:
    # Files are locked before the index, as by a reader, or each could wait for the other.
    embedded = Content.objects.filter(vector_count__gt=0)
    list(embedded.order_by("pk").select_for_update().values_list("pk"))
    index.report(space=space)
    Vectors.objects.all().delete()
    embedded.update(vector_count=0)
    Index.changed()


def _next_batch(waiting: QuerySet[Content], size: int) -> list[PassageRange]:
    batch = []
    room = size
    for content in waiting[:size]:
        count = min(content.passage_count - content.vector_count, room)
        first_id = content.first_passage + content.vector_count
        batch.append(PassageRange(content, range(first_id, first_id + count)))
        room -= count
        if not room:
            break
    return batch


def _texts(batch: list[PassageRange]) -> dict[int, str]:
    conditions = [Q(pk__range=(passages.ids[0], passages.ids[-1])) for passages in batch]
    in_batch = Passage.objects.filter(Q(*conditions, _connector=Q.OR)).defer("terms")
    return {passage.pk: text_of(passage) for passage in in_batch}


def wait_for(job: Job, calls: list[Future[list[embedders.Vector]]]) -> list[embedders.Vector]:
    """The vectors that these calls give. The job's lease is kept meanwhile."""
    try:
        while wait(calls, timeout=1).not_done:
            job.keep_alive(job.percent)
        return [vector for call in calls for vector in call.result()]
    finally:
        for call in calls:
            call.cancel()


def quantize(vectors: list[embedders.Vector]) -> NDArray[np.int8]:
    """The vectors as signed bytes, each scaled to use their whole range."""
    if len({len(vector) for vector in vectors}) > 1:
        raise EmbedderUnavailable("size")
    matrix = np.array(vectors, np.float32, ndmin=2)
    largest = np.abs(matrix).max(axis=1, keepdims=True, initial=1e-30)
    return np.asarray(np.round(matrix * (127 / largest)), np.int8)


@transaction.atomic
def _store(index: Index, batch: list[PassageRange], vectors: dict[int, NDArray[np.int8]]) -> None:
    # Meanwhile a file may have been deleted, or read again. Files are locked before the index.
    contents = Content.objects.filter(pk__in=[passages.content.pk for passages in batch])
    epochs = dict(contents.order_by("pk").select_for_update().values_list("pk", "epoch"))
    index.report(problem="", detail="", downloading=False)
    blocks = []
    content_ids_by_count = defaultdict(list)
    for passages in batch:
        content = passages.content
        if epochs.get(content.pk) != content.epoch:
            continue
        block = Vectors(
            id=passages.ids[0],
            content=content,
            space=index.space,
            count=len(passages.ids),
            data=b"".join(vectors[pk].tobytes() for pk in passages.ids),
        )
        blocks.append(block)
        content_ids_by_count[content.vector_count + block.count].append(content.pk)
    # A server can put another model behind the same name.
    stored = Vectors.objects.first()
    if stored and blocks and stored.dimensions != blocks[0].dimensions:
        raise EmbedderUnavailable("size")
    Vectors.objects.bulk_create(blocks)
    for vector_count, content_ids in content_ids_by_count.items():
        Content.objects.filter(pk__in=content_ids).update(vector_count=vector_count)
    Index.changed()


def _download(index: Index) -> None:
    index.report(downloading=True, percent=0)
    try:
        embedders.MODEL.download(index.keep_alive)
    except DownloadFailed as error:
        detail = f"({error.detail})" if error.detail else ""
        raise EmbedderUnavailable(error.problem, detail) from None
    index.report(downloading=False)


def _postpone(index: Index, problem: str, detail: str) -> None:
    """Marks the job as failed, to be tried again later."""
    later = timezone.now() + local_model.RETRY_AFTER
    index.report(
        status=Index.Status.FAILED, problem=problem, detail=detail, downloading=False, due_at=later
    )
