"""The journal: the steps of a run, stored so that the run can be taken up again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from itertools import count
from typing import Any, TypeVar

from django.utils import timezone
from pydantic import BaseModel

from builder.gpts.models import Version
from runs.engine import live, metering, queries
from runs.engine.lease import Lease
from runs.engine.live.events import Changed
from runs.engine.models import Step

T = TypeVar("T")


class Journal:
    """The steps of one run by their place, and the only writer of them while the run works.

    A step is committed as started before it acts, and again with its output. After a pause or a
    crash the architecture runs from the top, and each step that the journal has is not done again.
    """

    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self.steps: dict[str, Step] = {}
        # Under its first lease, a run has no steps yet.
        if lease.run.epoch > 1:
            self.steps = {step.place: step for step in lease.run.steps.all()}
        # A crash leaves a gap where a step was added and not yet saved. The replay fills it.
        taken = {step.position for step in self.steps.values()}
        self._free_positions = (position for position in count() if position not in taken)
        # These three differ only for a GPT that another has called.
        self._prefix = ""
        self._depth = 0
        self._version: Version | None = None

    def nested_under(self, step: Step, version: Version) -> "Journal":
        """The same journal, for the steps of another GPT that this step calls."""
        nested = copy(self)
        nested._prefix = f"{step.place}/"
        nested._depth = step.depth + 1
        nested._version = version
        return nested

    def find(self, place: str) -> Step | None:
        return self.steps.get(self._prefix + place)

    def find_or_add(self, place: str, **fields: Any) -> Step:
        """The step at this place, or a new one with these fields, which is not yet saved."""
        step = self.find(place)
        if not step:
            step = Step(
                run=self.lease.run,
                place=self._prefix + place,
                position=next(self._free_positions),
                depth=self._depth,
                version=self._version,
                **fields,
            )
            self.steps[step.place] = step
        return step

    def set_aside(self, step: Step) -> None:
        """Frees the place of a step that failed, for another try. It stays in the trace."""
        del self.steps[step.place]
        step.place = f"{step.place}~{step.position}"
        step.speaks = False
        self.steps[step.place] = step
        with self.lease.writing():
            queries.save_step(step)

    def start(self, step: Step) -> None:
        """Saves a step as started."""
        with self._starting([step]):
            pass

    def start_within_budget(self, steps: list[Step], reserve: Callable[[], T]) -> T:
        """Starts steps in the transaction that reserves their tokens, once there is room."""

        def start_and_reserve() -> T:
            with self._starting(steps):
                return reserve()

        return metering.retry_until_budget_frees(start_and_reserve, sleep=self.lease.sleep)

    def record(self, step: Step, status: Step.Status, output: BaseModel | None = None) -> None:
        """Saves a step's new status and its output."""
        with self.recording(step, status, output):
            pass

    @contextmanager
    def recording(
        self, step: Step, status: Step.Status, output: BaseModel | None
    ) -> Iterator[None]:
        """The transaction of `record`, for other rows that must be saved with the step."""
        # Getting this far is progress, so earlier crashes no longer count against the run.
        with self.lease.writing(recoveries=0):
            yield
            step.status = status
            step.output = output.model_dump() if output else None
            if step.started_at:
                step.ended_at = timezone.now()
            queries.save_step(step)
        live.publish(self.lease.run.pk, Changed())

    @contextmanager
    def _starting(self, steps: list[Step]) -> Iterator[None]:
        self.lease.leave_if_closing()
        with self.lease.writing(unless_stopped=True):
            yield
            for step in steps:
                step.status = Step.Status.STARTED
                step.attempts += 1
                step.started_at = timezone.now()
                step.ended_at = None
                step.output = None
                queries.save_step(step)
        live.publish(self.lease.run.pk, Changed())
