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
PATIENCE_SECONDS = 3

# A probe of something that is down may hang for longer than a caller waits.
_probes = ThreadPoolExecutor(8, "health")


@shared_task
def pulse(queue: str) -> None:
    cache.set(f"pulse:{queue}", True, PULSE_SECONDS)


def send_pulses(queues: list[str]) -> None:
    # If the broker is down, the pulse that is missing says so.
    with suppress(Exception):
        for queue in queues:
            pulse.apply_async((queue,), queue=queue, expires=PULSE_SECONDS)


@login_not_required
def report(request: HttpRequest) -> JsonResponse:
    served = _probes.submit(_served)
    calls: list[Future[Any]] = [_probes.submit(_database), served]
    for late in wait(calls, PATIENCE_SECONDS).not_done:
        late.cancel()
    up = [call.done() and not call.cancelled() and not call.exception() for call in calls]
    queues = served.result() if up[1] else set()
    workers = {queue: queue in queues for queue in settings.QUEUES}
    ok = all(up) and all(workers.values())
    facts = {"ok": ok, "database": up[0], "broker": up[1], "workers": workers}
    return JsonResponse(facts, status=200 if ok else 503)


def _database() -> None:
    with closing(connection):
        MigrationRecorder.Migration.objects.exists()


def _served() -> set[str]:
    pulses = cache.get_many([f"pulse:{queue}" for queue in settings.QUEUES])
    return {name.removeprefix("pulse:") for name in pulses}
