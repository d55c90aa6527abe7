"""A Celery worker and the sweep, on threads of this process."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery.app.trace import setup_worker_optimizations
from django.db import connection

from builder.knowledge import tasks as knowledge
from builder.providers import tasks as providers
from builder.sandbox.process import remove_abandoned
from gptsmith.celery import app
from runs.api import tasks as api
from runs.checks import tasks as checks
from runs.engine import lease
from runs.engine import tasks as engine

logger = logging.getLogger(__name__)

# A run's thread sleeps while its calls are in flight, and the pool starts threads only as needed.
THREADS = 512
SWEEP_SECONDS = 2


@contextmanager
def working() -> Iterator[None]:
    """Works until the block ends, then hands back unfinished runs and exits the process."""
    setup_worker_optimizations(app)
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=THREADS,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        # The event loop that Celery uses with Redis suits neither a thread nor the thread pool.
        use_eventloop=False,
    )
    threading.Thread(target=worker.start, name="celery", daemon=True).start()
    threading.Thread(target=_sweep, name="sweep", daemon=True).start()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    status = 0
    try:
        yield
    except KeyboardInterrupt:
        pass
    except BaseException:
        logger.exception("Stopping after an error")
        status = 1
    try:
        lease.hand_back_all()
        sys.stdout.flush()
    finally:
        # Python would wait for the pool's threads. What they were doing is safe in the database.
        os._exit(status)


def _sweep() -> None:
    remove_abandoned()
    while True:
        for sweep in (engine.sweep, knowledge.sweep, providers.sweep, checks.sweep, api.sweep):
            try:
                sweep()
            except Exception:
                logger.exception("The sweep failed")
                connection.close()
        time.sleep(SWEEP_SECONDS)
