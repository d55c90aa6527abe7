"""/healthz. A queue counts as served only if a task has lately gone through it."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from typing import Any

from celery import shared_task
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.cache import cache
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, JsonResponse

PULSE_SECONDS = 10
TIMEOUT_SECONDS = 3

# A probe of something that is down may hang for longer than a caller waits.
_probes = ThreadPoolExecutor(8, thread_name_prefix="health")


@shared_task
def pulse(queue: str) -> None:
    """Notes, for a few seconds, that a worker has taken a task from this queue."""
    cache.set(_pulse_key(queue), True, PULSE_SECONDS)


def send_pulses(queues: list[str]) -> None:
    # If the broker is down, the pulse that is missing says so.
    with suppress(Exception):
        for queue in queues:
            pulse.apply_async((queue,), queue=queue, expires=PULSE_SECONDS)


@login_not_required
def report(request: HttpRequest) -> JsonResponse:
    """Says whether the database, the broker and each queue's worker are up. 503 if one is not."""
    database_probe = _probes.submit(_query_database)
    broker_probe = _probes.submit(_served_queues)
    probes: list[Future[Any]] = [database_probe, broker_probe]
    for late in wait(probes, TIMEOUT_SECONDS).not_done:
        late.cancel()
    database_is_up = _has_succeeded(database_probe)
    broker_is_up = _has_succeeded(broker_probe)
    served_queues = broker_probe.result() if broker_is_up else set()
    workers = {queue: queue in served_queues for queue in settings.QUEUES}
    ok = database_is_up and broker_is_up and all(workers.values())
    body = {"ok": ok, "database": database_is_up, "broker": broker_is_up, "workers": workers}
    return JsonResponse(body, status=200 if ok else 503)


def _has_succeeded(probe: Future[Any]) -> bool:
    return probe.done() and not probe.cancelled() and not probe.exception()


def _query_database() -> None:
    with closing(connection):
        MigrationRecorder.Migration.objects.exists()


def _served_queues() -> set[str]:
    pulses = cache.get_many([_pulse_key(queue) for queue in settings.QUEUES])
    return {queue for queue in settings.QUEUES if _pulse_key(queue) in pulses}


def _pulse_key(queue: str) -> str:
    return f"pulse:{queue}"
