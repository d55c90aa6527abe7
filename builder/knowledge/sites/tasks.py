"""The background work of sites: their crawls, and the schedule that starts them."""

import threading

from celery import shared_task
from django.utils import timezone

from builder.knowledge.models import Site
from builder.knowledge.sites import commands, crawler
from builder.knowledge.tasks import read_files
from builder.lib import jobs

CRAWLS_AT_ONCE = 4

_crawler_slots = threading.Semaphore(CRAWLS_AT_ONCE)


@shared_task
def crawl_sites() -> None:
    """Crawls sites until none is waiting, unless enough other tasks are at it."""
    if not _crawler_slots.acquire(blocking=False):
        return
    try:
        while site := Site.due().first():
            crawler.work(site)
            jobs.send_on_commit(read_files)
    finally:
        _crawler_slots.release()


def sweep() -> None:
    """Queues the sites whose time has come, and sends a task if any crawl waits for a worker."""
    scheduled = Site.objects.filter(next_crawl_at__lte=timezone.now(), due_at=None)
    if scheduled.exists():
        commands.refresh(scheduled)
    if Site.due().exists():
        jobs.send_on_commit(crawl_sites)
