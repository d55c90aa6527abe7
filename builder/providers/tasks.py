"""The background job that downloads a built-in model."""

from contextlib import suppress

from celery import shared_task
from django.conf import settings
from django.db import transaction

from builder.lib import jobs
from builder.providers.builtin import catalog
from builder.providers.builtin.download import DownloadFailed, download
from builder.providers.models import Connection, Download


@shared_task
def fetch_model(name: str) -> None:
    job = Download.due().filter(name=name).first()
    if job and job.claim():
        with suppress(jobs.JobLost):
            _fetch(job, catalog.MODELS[name])


def _fetch(job: Download, entry: catalog.CatalogEntry) -> None:
    settings.MODELS_DIR.mkdir(parents=True, exist_ok=True)
    try:
        download(entry.repo, entry.files, entry.path, job.keep_alive)
    except DownloadFailed as error:
        job.fail(error.problem, error.detail)
        return
    with transaction.atomic():
        job.succeed()
        Connection.objects.built_in().add_model(entry.name, catalog.CONTEXT_SIZE, str(entry.path))


def sweep() -> None:
    """Queues the downloads that are due, such as those whose worker died."""
    for job in Download.due():
        jobs.send_on_commit(fetch_model, job.name)
