"""Leaves a reranker that has failed alone for a while, and tells Settings → Search why."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from django.db import connection

from builder.knowledge.models import Index, Reranking
from builder.lib import database

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 60

# A search never waits for a writer. With one thread, the notes stay in order.
_writer = ThreadPoolExecutor(1, "rerank-faults")


class CircuitBreaker:
    """Whether one reranker may be tried in this process."""

    def __init__(self, restarts: int = 0) -> None:
        # The value of `Index.reranker_restarts` that its faults count under.
        self.restarts = restarts
        self._paused_until = 0.0
        # An earlier process may have left a note.
        self._may_be_noted = True

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self._paused_until

    def failed(self, reason: str) -> None:
        if self.is_paused:
            return
        self._paused_until = time.monotonic() + PAUSE_SECONDS
        self._may_be_noted = True
        logger.warning("Searches are not reranked for %s s: %s", PAUSE_SECONDS, reason)
        _writer.submit(_note, reason, self.restarts)

    def worked(self) -> None:
        if self._may_be_noted and not self.is_paused:
            self._may_be_noted = False
            _writer.submit(_note, "", self.restarts)


def _note(fault: str, restarts: int) -> None:
    with closing(connection), suppress(*database.OUTAGE_ERRORS):
        # A call that hung may fail after the admin has mended the server and saved again.
        if Index.get().reranker_restarts == restarts and Reranking.get().fault != fault:
            Reranking.objects.update(fault=fault)
