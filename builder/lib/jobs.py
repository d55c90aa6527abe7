"""Background work that lives in a database row, so that a restart or a lost message loses none."""

import logging
from datetime import timedelta
from typing import Any, Self

from celery import Task
from django.db import models, transaction
from django.utils import timezone

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=15)


class JobLost(Exception):
    """The row was deleted, or another worker has taken it over."""


class Job(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued"
        WORKING = "working"
        READY = "ready"
        FAILED = "failed"

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    percent = models.PositiveSmallIntegerField(default=0)
    problem = models.CharField(max_length=30, blank=True)
    detail = models.TextField(blank=True)
    epoch = models.PositiveIntegerField(default=0)
    # When a worker may next take it; null once it has ended.
    due_at = models.DateTimeField(default=timezone.now, null=True, db_index=True)

    class Meta:
        abstract = True

    @property
    def pending(self) -> bool:
        return self.due_at is not None

    @property
    def failed(self) -> bool:
        return self.status == self.Status.FAILED

    @classmethod
    def due(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(due_at__lte=timezone.now()).order_by("due_at")

    def claim(self) -> bool:
        free = self.due().filter(pk=self.pk, epoch=self.epoch)
        self.epoch += 1
        self.due_at = timezone.now() + LEASE
        return bool(free.update(epoch=self.epoch, status=self.Status.WORKING, due_at=self.due_at))

    def report(self, **fields: Any) -> None:
        """Saves these fields and renews the lease, if it is still ours."""
        fields = {"due_at": timezone.now() + LEASE} | fields
        if not type(self)._default_manager.filter(pk=self.pk, epoch=self.epoch).update(**fields):
            raise JobLost
        for name, value in fields.items():
            setattr(self, name, value)

    def keep_alive(self, percent: int) -> None:
        """Like `report`, but cheap to call often: it writes once a second."""
        if self.due_at and self.due_at - timezone.now() < LEASE - timedelta(seconds=1):
            self.report(percent=percent)

    def succeed(self, **fields: Any) -> None:
        self.report(status=self.Status.READY, percent=100, due_at=None, **fields)

    def fail(self, problem: str, detail: str = "") -> None:
        self.report(status=self.Status.FAILED, problem=problem, detail=detail, due_at=None)

    def again(self) -> None:
        self.report(
            epoch=self.epoch + 1,
            status=self.Status.QUEUED,
            percent=0,
            problem="",
            detail="",
            due_at=timezone.now(),
        )


def send(task: "Task[..., None]", *args: str) -> None:
    """Sends a task once the transaction commits. If that fails, the sweep sends it later."""

    def deliver() -> None:
        try:
            task.delay(*args)
        except Exception as error:
            logger.warning("The broker did not take %s: %s", task.name, error)

    transaction.on_commit(deliver)
