"""One worker at a time holds a run, and only its writes count."""

import threading
import time
from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from runs.engine.models import Run

T = TypeVar("T")

LEASE = timedelta(seconds=15)
RENEW_SECONDS = 4
POLL_SECONDS = 0.3

# The epoch of each run that this process is working on.
_held: dict[str, int] = {}
_closing = threading.Event()


class Lost(Exception):
    """Another worker has the run now, or it was deleted."""


class Stopped(Exception):
    """Someone pressed Stop."""


class Lease:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._renewed = time.monotonic()

    @classmethod
    def claim(cls, run_id: str, also_waiting: bool = False) -> "Lease | None":
        now = timezone.now()
        free = Q(status=Run.Status.QUEUED) | Q(status=Run.Status.RUNNING, due_at__lte=now)
        if also_waiting:
            free |= Q(status=Run.Status.WAITING)
        candidates = Run.objects.filter(free, pk=run_id)
        if _closing.is_set() or not (run := candidates.first()):
            return None
        recoveries = run.recoveries + (run.status == Run.Status.RUNNING)
        if not candidates.filter(epoch=run.epoch).update(
            epoch=run.epoch + 1,
            status=Run.Status.RUNNING,
            due_at=now + LEASE,
            recoveries=recoveries,
        ):
            return None
        run.epoch, run.recoveries = run.epoch + 1, recoveries
        return cls(run)

    @contextmanager
    def held(self) -> Iterator[None]:
        _held[self.run.pk] = self.run.epoch
        try:
            yield
        finally:
            _held.pop(self.run.pk, None)

    @contextmanager
    def writing(self, **changes: Any) -> Iterator[None]:
        """A transaction that happens only if the run is still ours. It renews the lease."""
        with transaction.atomic():
            if not self._row().update(**{"due_at": timezone.now() + LEASE} | changes):
                raise Lost
            yield
        self._renewed = time.monotonic()

    def check(self) -> None:
        stop = self._row().values_list("stop_requested", flat=True).first()
        if stop is None:
            raise Lost
        if stop:
            raise Stopped

    def watch(self, calls: Collection[Future[T]]) -> Iterator[Future[T]]:
        """Yields calls as they end. Meanwhile it renews the lease, and cancels them on Stop."""
        pending = set(calls)
        try:
            while pending:
                done, pending = wait(pending, POLL_SECONDS, FIRST_COMPLETED)
                yield from done
                if pending:
                    self.check()
                if time.monotonic() > self._renewed + RENEW_SECONDS:
                    with self.writing():
                        pass
        finally:
            for call in pending:
                call.cancel()

    def _row(self) -> QuerySet[Run]:
        return _running(self.run.pk, self.run.epoch)


def hand_back_all() -> None:
    """On shutdown: lets the next worker have our runs without waiting for their leases to end."""
    _closing.set()
    for run_id, epoch in list(_held.items()):
        _running(run_id, epoch).update(status=Run.Status.QUEUED, due_at=timezone.now())


def _running(run_id: str, epoch: int) -> QuerySet[Run]:
    return Run.objects.filter(pk=run_id, epoch=epoch, status=Run.Status.RUNNING)
