"""Reranks with the built-in model, on threads of this process."""

import logging
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from builder.knowledge.embedding import embedders, local_model
from builder.knowledge.models import Reranking
from builder.knowledge.reranking.faults import CircuitBreaker
from builder.knowledge.reranking.recent import RecentScores
from builder.lib import database
from builder.providers.errors import ModelError

if TYPE_CHECKING:
    from builder.knowledge.reranking.cross_encoder import CrossEncoder

logger = logging.getLogger(__name__)

MODEL = local_model.LocalModel("cross-encoder/mmarco-mMiniLMv2-L12-H384-v1")
THREADS = local_model.thread_count(limit=4)
# With more, each would wait out its whole budget for a handful of scores.
SEARCHES_AT_ONCE = 2 * THREADS

# Someone is waiting for these, so they come before the making of vectors.
_pool = local_model.yielding_pool("rerank", THREADS, niceness=3)


class BuiltInReranker:
    """The model in a folder, which is loaded in the background when it is first wanted."""

    def __init__(self, folder: Path) -> None:
        self.recent = RecentScores()
        self._folder = folder
        self._breaker = CircuitBreaker()
        self._places = threading.Semaphore(SEARCHES_AT_ONCE)
        self._lock = threading.Lock()
        self._loading: Future[CrossEncoder] | None = None

    def resume(self, restarts: int) -> None:
        """Ends any pause if the settings have been saved since it began."""
        if restarts > self._breaker.restarts:
            self._breaker = CircuitBreaker(restarts)

    def load(self) -> "Future[CrossEncoder]":
        """Begins to load the model, unless that is done or has just failed. Gives ModelError."""
        with self._lock:
            has_failed = self._loading and self._loading.done() and self._loading.exception()
            if not self._loading or (has_failed and not self._breaker.is_paused):
                self._loading = _pool.submit(self._load)
            return self._loading

    def score(self, query: str, texts: list[str], deadline: float) -> None:
        if not self._folder.exists():
            if Reranking.objects.filter(status=Reranking.Status.READY).exists():
                MODEL.download_in_background()
            return
        if self._breaker.is_paused or not self._places.acquire(blocking=False):
            return
        try:
            database.release_connection()
            with suppress(TimeoutError, ModelError):
                model = self.load().result(deadline - time.monotonic())
                self._score_until(deadline, model, query, texts)
        finally:
            self._places.release()

    def as_logits(self, scores: list[float]) -> list[float]:
        return scores

    def _score_until(
        self, deadline: float, model: "CrossEncoder", query: str, texts: list[str]
    ) -> None:
        """Keeps only a few passages in the pool's queue, so that searches take turns in it."""
        waiting = iter(texts)
        calls: set[Future[None]] = set()
        while (seconds_left := deadline - time.monotonic()) > 0 and not self._breaker.is_paused:
            for text in islice(waiting, THREADS + 1 - len(calls)):
                calls.add(_pool.submit(self._score_one, model, query, text))
            if not calls:
                break
            calls = wait(calls, seconds_left, FIRST_COMPLETED).not_done
        for call in calls:
            call.cancel()

    def _score_one(self, model: "CrossEncoder", query: str, text: str) -> None:
        try:
            self.recent.add(query, text, model.logit(query, text))
        except Exception as error:
            logger.exception("Reranking failed")
            self._breaker.failed(str(error))
        else:
            self._breaker.worked()

    def _load(self) -> "CrossEncoder":
        try:
            with local_model.explained_load_errors(self._folder):
                return _cross_encoder(self._folder)
        except ModelError as error:
            self._breaker.failed(str(error))
            raise


def _cross_encoder(folder: Path) -> "CrossEncoder":
    from builder.knowledge.embedding.encoder import load_tokenizer
    from builder.knowledge.reranking.cross_encoder import CrossEncoder

    # The two models have the same vocabulary. Without the search model, this one has its own copy.
    tokenizer = None
    with suppress(Exception):
        tokenizer = load_tokenizer(embedders.MODEL.folder)
    return CrossEncoder(folder, tokenizer)
