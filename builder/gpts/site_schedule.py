"""Starts the crawls whose time has come."""

from django.utils import timezone

from builder.gpts import attached
from builder.knowledge.models import Collection, Site
from builder.knowledge.sites import commands, tasks


def sweep() -> None:
    now = timezone.now()
    scheduled = Site.objects.filter(next_crawl_at__lte=now, due_at=None)
    for site in list(scheduled.select_related("collection")):
        row = scheduled.filter(pk=site.pk)
        if _is_left_behind(site.collection):
            row.update(next_crawl_at=site.next_crawl_after(now))
        else:
            commands.refresh(row)
    tasks.ask_for_crawls()


def _is_left_behind(collection: Collection) -> bool:
    """Whether it is a site that was taken off its GPT, and is kept only for earlier versions."""
    return collection.serves_one_site and not attached.gpts_using(collection)
