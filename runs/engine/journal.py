"""The steps of a run. Each is committed as started before it acts, and again with its result."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from typing import Any, TypeVar

from django.utils import timezone
from pydantic import BaseModel

from builder.gpts.models import Version
from builder.lib import event_loop, sql
from runs.engine import live, metering
from runs.engine.lease import Lease
from runs.engine.models import Step

T = TypeVar("T")


class Journal:
    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        earlier = lease.run.steps.all() if lease.run.epoch > 1 else []
        self.steps = {step.place: step for step in earlier}
        self._prefix, self._nesting = "", dict[str, Any]()

    def within(self, step: Step, version: Version) -> "Journal":
        """The same journal, for the steps of another GPT that this step calls."""
        inner = copy(self)
        inner._prefix, inner._nesting = (
            f"{step.place}/",
            {"depth": step.depth + 1, "version": version},
        )
        return inner

    def find(self, place: str) -> Step | None:
        return self.steps.get(self._prefix + place)

    def step(self, place: str, **fields: Any) -> Step:
        """The step at this place, or a new one that has no status and is not yet saved."""
        place, fields = self._prefix + place, fields | self._nesting
        fresh = Step(run=self.lease.run, place=place, position=len(self.steps), status="", **fields)
        return self.steps.setdefault(place, fresh)

    @contextmanager
    def starting(self, *steps: Step) -> Iterator[None]:
        self.lease.leave_if_closing()
        with self._saving(*steps, going_on=True):
            yield
            for step in steps:
                step.status, step.attempts = Step.Status.STARTED, step.attempts + 1
                step.started_at, step.ended_at, step.output = timezone.now(), None, None

    def start_within_budget(self, steps: list[Step], reserve: Callable[[], T]) -> T:
        """Starts steps in the transaction that reserves their tokens, once there is room."""
        pauses = metering.pauses()
        while True:
            with suppress(metering.BudgetHeld), self.starting(*steps):
                return reserve()
            for _ in self.lease.watch([event_loop.submit(asyncio.sleep(next(pauses)))]):
                pass

    def mark(self, step: Step, status: Step.Status, output: BaseModel | None = None) -> None:
        with self.marking(step, status, output):
            pass

    @contextmanager
    def marking(self, step: Step, status: Step.Status, output: BaseModel | None) -> Iterator[None]:
        # Getting this far is progress, so earlier crashes no longer count against the run.
        with self._saving(step, recoveries=0):
            yield
            step.status, step.output = status, output and output.model_dump()
            step.ended_at = step.started_at and timezone.now()

    @contextmanager
    def _saving(self, *steps: Step, **changes: Any) -> Iterator[None]:
        with self.lease.writing(**changes):
            yield
            for step in steps:
                sql.save(step)
        live.publish(self.lease.run.pk, "changed")
