"""The background job that downloads a built-in model."""

from contextlib import closing, suppress

from celery import shared_task
from django.conf import settings
from django.db import transaction

from builder.lib import jobs
from builder.lib.child_process import ChildProcess
from builder.providers.builtin import catalog
from builder.providers.models import Connection, Download


@shared_task
def fetch_model(name: str) -> None:
    download = Download.due().filter(name=name).first()
    if download and download.claim():
        with suppress(jobs.JobLost):
            _fetch(download, catalog.MODELS[name])


def _fetch(download: Download, entry: catalog.CatalogEntry) -> None:
    order = {"repo": entry.repo, "files": entry.files, "target": str(entry.path)}
    settings.MODELS_DIR.mkdir(parents=True, exist_ok=True)
    percent = 0
    with closing(ChildProcess("builder.providers.builtin.fetch", order)) as child:
        for message in child:
            if "problem" in message:
                download.fail(message["problem"], message["detail"])
                return
            percent = message.get("percent", percent)
            download.keep_alive(percent)
    if not entry.path.exists():
        download.fail("crashed")
        return
    with transaction.atomic():
        download.succeed()
        Connection.objects.built_in().add_model(entry.name, catalog.CONTEXT_SIZE, str(entry.path))


def sweep() -> None:
    """Queues the downloads that are due, such as those whose worker died."""
    for download in Download.due():
        jobs.send_on_commit(fetch_model, download.name)
