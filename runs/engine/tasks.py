"""The Celery task that works on a run, and the sweep that sends it again.

A task says only "look at this run", so it may be lost or come twice.
"""

from datetime import timedelta

from celery import shared_task
from django.utils import timezone

from builder.ledger.queries import settle_abandoned_holds
from builder.lib import jobs
from runs.engine.executor import execute
from runs.engine.models import Run

RESEND_AFTER = timedelta(seconds=5)


@shared_task
def work(run_id: str) -> None:
    execute(run_id)


def sweep() -> None:
    """Sends again the runs that no worker took, and those whose worker has died."""
    settle_abandoned_holds()
    now = timezone.now()
    for run_id in Run.objects.filter(due_at__lte=now).values_list("pk", flat=True):
        Run.objects.filter(pk=run_id, status=Run.Status.QUEUED).update(due_at=now + RESEND_AFTER)
        jobs.send_on_commit(work, run_id)
