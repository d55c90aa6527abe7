"""How `serve` and `worker` end: at once on Ctrl-C, and on SIGTERM after the steps in flight."""

import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from typing import NoReturn

from django.db import connection

from runs.engine import capacity, lease

logger = logging.getLogger(__name__)

GRACE_SECONDS = 60


class Terminated(KeyboardInterrupt):
    """The process was sent SIGTERM."""


def run_until_stopped(
    is_healthy: Callable[[], bool], wind_down: Callable[[], None], announce: Callable[[], object]
) -> NoReturn:
    """Keeps the main thread waiting while the others work, and then ends the process.

    `announce` is called once signals are handled. `wind_down` is called on SIGTERM, and a second
    signal cuts it short. If `is_healthy` turns false, the process ends with status 1.
    """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _terminate)
    capacity.raise_file_limit()
    # What is loaded by now stays, so the collector need not look through it again and again.
    gc.freeze()
    gc.set_threshold(20_000)
    status = 0
    try:
        try:
            announce()
            sys.stdout.flush()
            connection.close()
            while is_healthy():
                time.sleep(0.5)
            logger.error("Stopping, as a thread that is needed has ended")
            status = 1
        except Terminated:
            wind_down()
    except KeyboardInterrupt:
        pass
    try:
        lease.keeper.hand_back_all()
        sys.stdout.flush()
    finally:
        # Python would wait for the pools' threads. What they were doing is safe in the database.
        os._exit(status)


def _terminate(*args: object) -> None:
    raise Terminated
