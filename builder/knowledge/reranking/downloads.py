"""The job that downloads the built-in reranker. Nothing else waits for it."""

import time
from contextlib import suppress
from dataclasses import dataclass

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from builder.knowledge import problems
from builder.knowledge.embedding import embedders, local_model
from builder.knowledge.models import Index, Passage, Reranking
from builder.knowledge.reranking.built_in import MODEL
from builder.lib.jobs import JobLost
from builder.providers.builtin.download import DownloadFailed
from builder.providers.errors import ModelError


@dataclass(frozen=True)
class RerankerState:
    """How the chosen reranker stands, for a page to show."""

    # Whether the built-in one is not downloaded until files have been read and can be searched.
    waiting: bool = False
    downloading: bool = False
    percent: int = 0
    # Why searches are not reranked, if they should be.
    error_message: str = ""
    can_retry: bool = False


def state() -> RerankerState:
    index = Index.get()
    # A page opens without waiting for a writer, so it does not make the row.
    job = Reranking.objects.first() or Reranking()
    if index.reranker_source == Index.Reranker.NONE:
        return RerankerState()
    if index.reranker_source == Index.Reranker.SERVER:
        try:
            index.reranker_endpoint()
        except ModelError as error:
            return RerankerState(error_message=str(error))
        return RerankerState(error_message=job.fault)
    if MODEL.folder.exists() or not job.pending:
        return RerankerState(error_message=job.fault)
    if job.failed:
        return RerankerState(error_message=_explain(job), can_retry=True)
    if job.status == Reranking.Status.QUEUED and not _is_wanted(index):
        return RerankerState(waiting=True)
    return RerankerState(downloading=True, percent=job.percent)


def is_due() -> bool:
    """Whether a worker should call `work`. It queues the job if the model has gone missing."""
    if not _is_wanted(Index.get()):
        return False
    _queue_if_missing(Reranking.get())
    return Reranking.due().exists()


def work() -> None:
    """Downloads the model, unless another worker is at it."""
    job = Reranking.get()
    if Index.get().reranker_source != Index.Reranker.BUILT_IN or not job.claim():
        return
    with suppress(JobLost):
        try:
            MODEL.download(job.keep_alive)
        except DownloadFailed as error:
            later = timezone.now() + local_model.RETRY_AFTER
            job.report(
                status=job.Status.FAILED, problem=error.problem, detail=error.detail, due_at=later
            )
        else:
            job.succeed(problem="", detail="", fault="")


def finish() -> str:
    """Downloads the model here and now, or waits for the worker that does.

    Returns why it cannot be had, or an empty string.
    """
    if Reranking.get().failed:
        restart()
    while not MODEL.folder.exists() and Index.get().reranker_source == Index.Reranker.BUILT_IN:
        job = Reranking.get()
        if job.failed:
            return _explain(job)
        _queue_if_missing(job)
        work()
        time.sleep(0.2)
    return ""


@transaction.atomic
def restart() -> None:
    """Forgets what has failed, and stops a download that is no longer wanted."""
    Reranking.get()
    job = Reranking.objects.select_for_update().get()
    Index.objects.update(reranker_restarts=F("reranker_restarts") + 1)
    job.report(fault="", due_at=job.due_at)
    is_chosen = Index.get().reranker_source == Index.Reranker.BUILT_IN
    if job.failed or (job.status == job.Status.WORKING and not is_chosen):
        job.again()


def _is_wanted(index: Index) -> bool:
    if index.reranker_source != Index.Reranker.BUILT_IN:
        return False
    # The search model matters more, so it has the network to itself.
    if index.source == Index.Source.BUILT_IN and not embedders.MODEL.folder.exists():
        return False
    return Passage.objects.exists()


def _queue_if_missing(job: Reranking) -> None:
    if not job.pending and not MODEL.folder.exists():
        with suppress(JobLost):
            job.again()


def _explain(job: Reranking) -> str:
    return problems.explain_reranker_download(job.problem, job.detail)
