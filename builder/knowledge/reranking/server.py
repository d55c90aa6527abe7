"""Reranks with a model on a server, and asks it for no more than it can score in time."""

import logging
import math
import time
from concurrent.futures import wait

from django.utils import translation
from django.utils.translation import gettext as _

from builder.knowledge.reranking.faults import CircuitBreaker
from builder.knowledge.reranking.recent import RecentScores
from builder.lib import event_loop
from builder.providers import client
from builder.providers.errors import ModelError

logger = logging.getLogger(__name__)

# The most that Text Embeddings Inference takes, unless it is told otherwise.
MAX_TEXTS = 32
MIN_TEXTS = 5
# How much of the budget a request is sized to take.
BUDGET_SHARE = 0.85
# How near to 0 and 1 a probability counts as. Servers round, and certainty has no logit.
EPSILON = 1e-7


class ServerReranker:
    """A model on a server. A call that is late goes on, which shows how slow the server is."""

    def __init__(self, endpoint: client.Endpoint, model: str, restarts: int) -> None:
        self.recent = RecentScores()
        self._endpoint = endpoint
        self._model = model
        self._breaker = CircuitBreaker(restarts)
        self._text_limit = MAX_TEXTS
        self._gives_logits = False
        # The calls that a search has stopped waiting for, and that have not ended.
        self._late_calls: set[object] = set()

    def score(self, query: str, texts: list[str], deadline: float) -> None:
        if self._breaker.is_paused or self._late_calls:
            return
        seconds = deadline - time.monotonic()
        # A fault is noted for the admin, who may not read the language of whoever is searching.
        with translation.override("en"):
            call = event_loop.submit(self._ask(query, texts[: self._text_limit], seconds))
        if wait([call], deadline - time.monotonic()).not_done:
            self._late_calls.add(call)
            call.add_done_callback(self._late_calls.discard)

    def as_logits(self, scores: list[float]) -> list[float]:
        """The scores of a server that has given none outside 0 to 1 are probabilities."""
        if self._gives_logits:
            return scores
        shares = [min(max(score, EPSILON), 1 - EPSILON) for score in scores]
        return [math.log(share / (1 - share)) for share in shares]

    async def _ask(self, query: str, texts: list[str], budget: float) -> None:
        started = time.monotonic()
        try:
            scores = await client.rerank(self._endpoint, self._model, query, texts)
        except ModelError as error:
            # One person's long text says nothing about the next search.
            if not error.overflow:
                self._breaker.failed(str(error))
            return
        except Exception as error:
            logger.exception("Reranking failed")
            self._breaker.failed(type(error).__name__)
            return
        if not all(0 <= score <= 1 for score in scores):
            self._gives_logits = True
        for text, score in zip(texts, scores, strict=True):
            self.recent.add(query, text, score)
        self._learn_pace(len(texts), time.monotonic() - started, budget)

    def _learn_pace(self, count: int, seconds: float, budget: float) -> None:
        is_late = seconds > budget
        if is_late and self._text_limit == MIN_TEXTS:
            self._breaker.failed(_("The model server took too long to answer."))
        elif not is_late:
            self._breaker.worked()
        # A few texts that were scored in time do not show how long more would take.
        if is_late or count >= self._text_limit:
            affordable = int(count * BUDGET_SHARE * budget / max(seconds, 0.001))
            self._text_limit = min(max(affordable, MIN_TEXTS), MAX_TEXTS)
