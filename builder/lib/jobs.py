"""Background work that lives in a database row, so that a restart or a lost message loses none.

A worker claims a job, which gives it a lease and raises the job's epoch. Every write names the
epoch that it expects, and renews the lease. If the lease lapses another worker may claim the job,
and the first has then lost it. `runs.engine.lease` does the same for runs.
"""

import logging
from datetime import timedelta
from typing import Any, Self

from celery import Task
from django.db import models, transaction
from django.utils import timezone

logger = logging.getLogger(__name__)

LEASE_LIFE = timedelta(seconds=15)
RENEW_AFTER = timedelta(seconds=1)


class JobLost(Exception):
    """The job's lease is lost: its row was deleted, or it has gone on to a later epoch."""


class Job(models.Model):
    """A row that stands for a piece of background work, with its lease and its progress."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        WORKING = "working"
        READY = "ready"
        FAILED = "failed"

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    percent = models.PositiveSmallIntegerField(default=0)
    problem = models.CharField(max_length=30, blank=True)
    detail = models.TextField(blank=True)
    # Each claim raises it, so that a worker that has lost the lease can change nothing.
    epoch = models.PositiveIntegerField(default=0)
    # When a worker may next claim the job, which is when any lease lapses. Null once it has ended.
    due_at = models.DateTimeField(default=timezone.now, null=True, db_index=True)

    class Meta:
        abstract = True

    @property
    def pending(self) -> bool:
        """Whether the job is queued or being worked on."""
        return self.due_at is not None

    @property
    def failed(self) -> bool:
        return self.status == self.Status.FAILED

    @classmethod
    def due(cls) -> models.QuerySet[Self]:
        """The jobs that may be claimed: those that are queued, or whose lease has lapsed."""
        return cls._default_manager.filter(due_at__lte=timezone.now()).order_by("due_at")

    def claim(self) -> bool:
        """Takes the job's lease for this worker, and says whether it got it."""
        unclaimed = self.due().filter(pk=self.pk, epoch=self.epoch)
        self.epoch += 1
        self.due_at = timezone.now() + LEASE_LIFE
        updated = unclaimed.update(epoch=self.epoch, status=self.Status.WORKING, due_at=self.due_at)
        return bool(updated)

    def report(self, **fields: Any) -> None:
        """Saves these fields and renews the lease. Raises JobLost if the job is no longer ours."""
        fields = {"due_at": timezone.now() + LEASE_LIFE} | fields
        ours = type(self)._default_manager.filter(pk=self.pk, epoch=self.epoch)
        if not ours.update(**fields):
            raise JobLost
        for name, value in fields.items():
            setattr(self, name, value)

    def keep_alive(self, percent: int) -> None:
        """Renews the lease and saves the progress, once a second however often it is called."""
        if self.due_at and self.due_at - timezone.now() < LEASE_LIFE - RENEW_AFTER:
            self.report(percent=percent)

    def succeed(self, **fields: Any) -> None:
        self.report(status=self.Status.READY, percent=100, due_at=None, **fields)

    def fail(self, problem: str, detail: str = "") -> None:
        self.report(status=self.Status.FAILED, problem=problem, detail=detail, due_at=None)

    def again(self) -> None:
        """Queues the job from its start. A worker that has it now loses its lease."""
        self.report(
            epoch=self.epoch + 1,
            status=self.Status.QUEUED,
            percent=0,
            problem="",
            detail="",
            due_at=timezone.now(),
        )


def send_on_commit(task: "Task[..., None]", *args: str) -> None:
    """Sends a task once the transaction commits. If that fails, the sweep sends it later."""

    def publish() -> None:
        try:
            task.delay(*args)
        except Exception as error:
            logger.warning("The broker did not take %s: %s", task.name, error)

    transaction.on_commit(publish)
