"""The Celery task that runs a comparison, and the sweep that sends it again."""

from celery import shared_task

from builder.lib import jobs
from runs.checks import runner
from runs.checks.models import Comparison


@shared_task
def compare(pk: str) -> None:
    comparison = Comparison.due().filter(pk=pk).first()
    if comparison:
        runner.work(comparison)


def sweep() -> None:
    for pk in Comparison.due().values_list("pk", flat=True):
        jobs.send_on_commit(compare, pk)
