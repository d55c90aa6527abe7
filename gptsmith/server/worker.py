"""A Celery worker and the sweep, on threads of this process."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from celery.app.trace import setup_worker_optimizations
from django.conf import settings
from django.db import connection

from builder.gpts import site_schedule
from builder.knowledge import tasks as knowledge
from builder.knowledge.reranking import rerankers
from builder.lib import database, disk
from builder.providers import tasks as providers
from builder.sandbox.process import remove_abandoned
from gptsmith import cleanup
from gptsmith.backups import create
from gptsmith.celery import app
from gptsmith.server import health
from runs.api import tasks as api
from runs.checks import tasks as checks
from runs.engine import lease
from runs.engine import tasks as engine

logger = logging.getLogger(__name__)

# A run's thread sleeps while its calls are in flight, and the pool starts threads only as needed.
THREADS = 512
SWEEP_SECONDS = 2
# Only a worker that serves a queue sweeps for it, so none piles up while nobody does.
SWEEPS = {
    "chats": [engine.sweep, api.sweep, rerankers.warm_up],
    "ingest": [knowledge.sweep, site_schedule.sweep, providers.sweep, cleanup.sweep],
    "checks": [checks.sweep],
}


class Worker:
    """Serves these queues from the moment that it is made.

    One thread takes Celery's messages and hands each to a pool. Another, the sweep, sends tasks
    for whatever the database says is due, so that a lost message or a dead worker loses no work.
    """

    def __init__(self, queues: list[str]) -> None:
        self._queues = queues
        self._leaving = threading.Event()
        setup_worker_optimizations(app)
        self._celery: Any = app.WorkController(
            pool_cls="threads",
            concurrency=THREADS,
            queues=queues,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            # The event loop that Celery uses with Redis suits neither a thread nor the thread pool.
            use_eventloop=False,
        )
        self.thread = threading.Thread(target=self._celery.start, name="celery", daemon=True)
        self.thread.start()
        threading.Thread(target=self._sweep, name="sweep", daemon=True).start()

    def finish_steps(self, seconds: float) -> None:
        """On shutdown: takes no more tasks, and waits this long for the steps in flight."""
        self._leaving.set()
        consumer = self._celery.consumer
        for queue in self._queues:
            consumer.call_soon(consumer.cancel_task_queue, queue)
        lease.keeper.finish_steps(seconds)

    def _sweep(self) -> None:
        _attempt(remove_abandoned)
        while not self._leaving.is_set():
            health.send_pulses(self._queues)
            _attempt(disk.keep_reserve)
            _attempt(lambda: create.remove_abandoned(settings.DATA_DIR))
            for queue in self._queues:
                for sweep in SWEEPS[queue]:
                    _attempt(sweep)
            time.sleep(SWEEP_SECONDS)


def _attempt(chore: Callable[[], None]) -> None:
    """Does one chore of the sweep, whose thread must outlive any failure."""
    try:
        with closing(connection):
            chore()
    except database.OUTAGE_ERRORS as error:
        # If the disk is full, this frees the reserve.
        with suppress(OSError):
            disk.handle_if_full(error)
        logger.warning("The sweep failed: %s", error)
    except Exception:
        logger.exception("The sweep failed")
