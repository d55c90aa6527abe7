"""One worker at a time holds a run, and only its writes count."""

import logging
import threading
import time
from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from django.db import Error, connection, transaction
from django.utils import timezone

from builder.lib import database, sql
from runs.engine import live, queries
from runs.engine.models import Run

T = TypeVar("T")
logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=12)
RENEW_AFTER = timedelta(seconds=3)
POLL_SECONDS = 0.3
UNCHANGED = "id = %s AND epoch = %s AND status = %s"

_held: set["Lease"] = set()
_closing = threading.Event()
_no_keeper = threading.Lock()


class LeaseLost(Exception):
    """Another worker has the run now, or it was deleted."""


class RunStopped(Exception):
    """Someone pressed Stop."""


class Lease:
    def __init__(self, run: Run) -> None:
        self.run = run
        # The keeper sets it to Lost or Stopped.
        self._alarm: Future[Any] = Future()

    @classmethod
    def claim(cls, run_id: str) -> "Lease | None":
        """For a worker. One that is shutting down takes nothing more."""
        return None if _closing.is_set() else cls.seize(run_id, Run.Status.QUEUED)

    @classmethod
    def seize(cls, run_id: str, *idle: str) -> "Lease | None":
        """Takes a run that has one of these statuses, or whose lease has ended."""
        now, run = timezone.now(), queries.load_run(run_id)
        lapsed = bool(run and run.status == Run.Status.RUNNING and run.due_at and run.due_at <= now)
        if not (run and (lapsed or run.status in idle)):
            return None
        taken = {"epoch": run.epoch + 1, "recoveries": run.recoveries + lapsed}
        changes = taken | {"status": Run.Status.RUNNING, "due_at": now + LEASE}
        where = f"{UNCHANGED} AND (status <> 'running' OR due_at <= %s)"
        if not sql.update(Run, changes, where, run.pk, run.epoch, run.status, now):
            return None
        vars(run).update(taken)
        return cls(run)

    @contextmanager
    def held(self) -> Iterator[None]:
        _start_keeper()
        _held.add(self)
        try:
            yield
        except Exception:
            # The run was neither ended nor paused, so nothing has closed its events.
            if not any(other.run.pk == self.run.pk for other in _held - {self}):
                live.bus().forget(self.run.pk)
            raise
        finally:
            _held.discard(self)

    @contextmanager
    def writing(self, going_on: bool = False, **changes: Any) -> Iterator[None]:
        """A transaction that happens only if the run is still ours. It renews the lease.

        One that is `going_on` to more work also needs nobody to have pressed Stop.
        """
        with transaction.atomic():
            if not self._write({"due_at": timezone.now() + LEASE} | changes, going_on):
                raise (
                    RunStopped if going_on and self._write({"epoch": self.run.epoch}) else LeaseLost
                )
            yield

    def watch(self, calls: Collection[Future[T]]) -> Iterator[Future[T]]:
        """Yields calls as they end, and cancels them on Stop. It holds no connection meanwhile."""
        pending = set(calls)
        try:
            while pending:
                database.release()
                done = wait({*pending, self._alarm}, return_when=FIRST_COMPLETED).done & pending
                if not done:
                    raise self._alarm.result()
                pending -= done
                yield from done
        finally:
            for call in pending:
                call.cancel()

    def leave_if_closing(self) -> None:
        """Between steps is where a run can move to another worker at no cost."""
        if _closing.is_set():
            self._hand_back()
            raise LeaseLost

    def _hand_back(self) -> None:
        self._write({"status": Run.Status.QUEUED, "due_at": timezone.now()})

    def _write(self, changes: dict[str, Any], unless_stopped: bool = False) -> bool:
        where = UNCHANGED + " AND NOT stop_requested" * unless_stopped
        return sql.update(Run, changes, where, self.run.pk, self.run.epoch, Run.Status.RUNNING)


def finish_steps(seconds: float) -> None:
    """On shutdown: waits for the steps in flight. Their runs are handed back as each ends."""
    _closing.set()
    deadline = time.monotonic() + seconds
    while _held and time.monotonic() < deadline:
        time.sleep(0.05)


def hand_back_all() -> None:
    """Lets the next worker have our runs without waiting for their leases to end."""
    _closing.set()
    for lease in list(_held):
        lease._hand_back()


def _start_keeper() -> None:
    if _no_keeper.acquire(blocking=False):
        try:
            threading.Thread(target=_keep, name="leases", daemon=True).start()
        except RuntimeError:
            # The system had no thread to give, so the next run must try again.
            _no_keeper.release()
            raise


def _keep() -> None:
    """One thread looks after all the leases of a process, with one query."""
    while True:
        time.sleep(POLL_SECONDS)
        try:
            if leases := list(_held):
                with closing(connection):
                    _look_after(leases)
        except Error as error:
            logger.warning("Leases could not be renewed: %s", error)
        except Exception:
            logger.exception("Leases could not be renewed")


def _look_after(leases: list[Lease]) -> None:
    ours = Run.objects.filter(pk__in=[x.run.pk for x in leases], status=Run.Status.RUNNING)
    rows = {row[:2]: row[2:] for row in ours.values_list("pk", "epoch", "stop_requested", "due_at")}
    kept, now = {}, timezone.now()
    for lease in leases:
        row = rows.get((lease.run.pk, lease.run.epoch))
        if (not row or row[0]) and not lease._alarm.done():
            lease._alarm.set_result(RunStopped() if row else LeaseLost())
        if row:
            kept[lease.run.pk] = row[1] or now
    if kept and min(kept.values()) < now + LEASE - RENEW_AFTER:
        with transaction.atomic():
            # A row that is locked is being written, which renews it too.
            free = ours.filter(pk__in=kept).select_for_update(skip_locked=True, no_key=True)
            Run.objects.filter(pk__in=free.values("pk")).update(due_at=now + LEASE)
