from celery import shared_task

from builder import jobs
from runs.checks import comparing
from runs.checks.models import Comparison


@shared_task
def compare(pk: str) -> None:
    if comparison := Comparison.due().filter(pk=pk).first():
        comparing.work(comparison)


def sweep() -> None:
    for pk in Comparison.due().values_list("pk", flat=True):
        jobs.send(compare, pk)
