"""The background work of sites, which is their crawls."""

import threading

from celery import shared_task

from builder.knowledge.models import Site
from builder.knowledge.sites import crawler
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


def ask_for_crawls() -> None:
    if Site.due().exists():
        jobs.send_on_commit(crawl_sites)
