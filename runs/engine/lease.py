"""Leases: one worker at a time holds a run, and only that worker's writes count."""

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

from builder.lib import database
from runs.engine import live, queries
from runs.engine.errors import LeaseLost, RunStopped
from runs.engine.models import Run

T = TypeVar("T")
logger = logging.getLogger(__name__)

LEASE_LIFE = timedelta(seconds=12)
RENEW_AFTER = timedelta(seconds=3)
POLL_SECONDS = 0.3


class Lease:
    """A worker's right to write to one run.

    Taking a run raises its epoch, and every write names the epoch that it expects. So a worker
    that froze, and whose run went to another, can change nothing when it wakes.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        # Its result is the exception that `watch` must raise.
        self._interruption: Future[Any] = Future()

    @classmethod
    def claim(cls, run_id: str) -> "Lease | None":
        """Takes a queued run for this worker, unless the process is shutting down."""
        if keeper.is_closing:
            return None
        return cls.take_if(run_id, Run.Status.QUEUED)

    @classmethod
    def take_if(cls, run_id: str, *statuses: str) -> "Lease | None":
        """Takes a run that has one of these statuses, or whose last lease has lapsed."""
        now = timezone.now()
        run = queries.load_run(run_id)
        if not run:
            return None
        expected: dict[str, Any] = {"status": run.status}
        recoveries = run.recoveries
        if run.status == Run.Status.RUNNING and run.due_at and run.due_at <= now:
            # Its worker may yet renew the lease, and then keeps the run.
            expected["due_at"] = run.due_at
            recoveries += 1
        elif run.status not in statuses:
            return None
        changes = {
            "epoch": run.epoch + 1,
            "recoveries": recoveries,
            "status": Run.Status.RUNNING,
            "due_at": now + LEASE_LIFE,
        }
        if not queries.update_run_if(run, changes, **expected):
            return None
        run.epoch += 1
        run.recoveries = recoveries
        return cls(run)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Has the keeper renew this lease, and watch for Stop, until the block ends."""
        keeper.add(self)
        try:
            yield
        except Exception:
            # The run was neither ended nor paused, so nothing has closed its events.
            if not keeper.has_another_lease_on(self):
                live.bus().forget(self.run.pk)
            raise
        finally:
            keeper.remove(self)

    @contextmanager
    def writing(self, unless_stopped: bool = False, **changes: Any) -> Iterator[None]:
        """A transaction that makes these changes to the run and renews the lease.

        Raises LeaseLost if the run is no longer ours. With `unless_stopped`, raises RunStopped if
        someone has pressed Stop.
        """
        changes = {"due_at": timezone.now() + LEASE_LIFE} | changes
        expected = {"stop_requested": False} if unless_stopped else {}
        with transaction.atomic():
            if not self._write(changes, **expected):
                if unless_stopped and self._is_still_ours():
                    raise RunStopped
                raise LeaseLost
            yield

    def watch(self, calls: Collection[Future[T]]) -> Iterator[Future[T]]:
        """Yields calls as they end, holding no database connection meanwhile.

        On Stop, or if the lease is lost, it cancels the rest and raises RunStopped or LeaseLost.
        """
        pending = set(calls)
        try:
            while pending:
                database.release_connection()
                ended = wait({*pending, self._interruption}, return_when=FIRST_COMPLETED).done
                ended_calls = ended & pending
                if not ended_calls:
                    raise self._interruption.result()
                pending -= ended_calls
                yield from ended_calls
        finally:
            for call in pending:
                call.cancel()

    def sleep(self, seconds: float) -> None:
        """Waits, unless it is interrupted as `watch` is."""
        database.release_connection()
        if wait([self._interruption], timeout=seconds).done:
            raise self._interruption.result()

    def interrupt(self, error: RunStopped | LeaseLost) -> None:
        """Makes `watch` and `sleep` raise this error."""
        if not self._interruption.done():
            self._interruption.set_result(error)

    def leave_if_closing(self) -> None:
        """Gives the run up if the process is shutting down. Between steps, that costs nothing."""
        if keeper.is_closing:
            self.hand_back()
            raise LeaseLost

    def hand_back(self) -> None:
        """Queues the run again, for another worker to take at once."""
        self._write({"status": Run.Status.QUEUED, "due_at": timezone.now()})

    def _is_still_ours(self) -> bool:
        return self._write({"epoch": self.run.epoch})

    def _write(self, changes: dict[str, Any], **expected: Any) -> bool:
        return queries.update_run_if(self.run, changes, status=Run.Status.RUNNING, **expected)


class LeaseKeeper:
    """The thread that renews all the leases of a process, and passes on Stop, with one query."""

    def __init__(self) -> None:
        self.is_closing = False
        self._leases: set[Lease] = set()
        # It is taken for good by whoever starts the thread.
        self._started = threading.Lock()

    def add(self, lease: Lease) -> None:
        self._start()
        self._leases.add(lease)

    def remove(self, lease: Lease) -> None:
        self._leases.discard(lease)

    def has_another_lease_on(self, lease: Lease) -> bool:
        """Whether this process has taken the lease's run a second time."""
        return any(other.run.pk == lease.run.pk for other in self._leases - {lease})

    def finish_steps(self, seconds: float) -> None:
        """On shutdown: waits for the steps in flight. Their runs are handed back as each ends."""
        self.is_closing = True
        deadline = time.monotonic() + seconds
        while self._leases and time.monotonic() < deadline:
            time.sleep(0.05)

    def hand_back_all(self) -> None:
        """On shutdown: lets the next worker have our runs without waiting for leases to lapse."""
        self.is_closing = True
        for lease in list(self._leases):
            lease.hand_back()

    def _start(self) -> None:
        if not self._started.acquire(blocking=False):
            return
        try:
            threading.Thread(target=self._keep_for_ever, name="leases", daemon=True).start()
        except RuntimeError:
            # The system had no thread to give, so the next run must try again.
            self._started.release()
            raise

    def _keep_for_ever(self) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            try:
                leases = list(self._leases)
                if leases:
                    with closing(connection):
                        self._look_after(leases)
            except Error as error:
                logger.warning("Leases could not be renewed: %s", error)
            except Exception:
                logger.exception("Leases could not be renewed")

    def _look_after(self, leases: list[Lease]) -> None:
        run_ids = [lease.run.pk for lease in leases]
        running = Run.objects.filter(pk__in=run_ids, status=Run.Status.RUNNING)
        rows = running.values_list("id", "epoch", "stop_requested", "due_at", named=True)
        rows_by_id = {row.id: row for row in rows}
        now = timezone.now()
        lapses_at = {}
        for lease in leases:
            row = rows_by_id.get(lease.run.pk)
            if not row or row.epoch != lease.run.epoch:
                lease.interrupt(LeaseLost())
                continue
            if row.stop_requested:
                lease.interrupt(RunStopped())
            lapses_at[row.id] = row.due_at or now
        if lapses_at and min(lapses_at.values()) < now + LEASE_LIFE - RENEW_AFTER:
            with transaction.atomic():
                # A row that is locked is being written, which renews it too.
                ours = running.filter(pk__in=lapses_at)
                unlocked = ours.select_for_update(skip_locked=True, no_key=True)
                Run.objects.filter(pk__in=unlocked.values("pk")).update(due_at=now + LEASE_LIFE)


keeper = LeaseKeeper()
