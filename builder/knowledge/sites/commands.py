"""What can be done with a site: add it, change it, refresh it, stop that, and remove it."""

import time

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from builder.accounts.models import User
from builder.knowledge.models import Collection, Site
from builder.knowledge.sites import addresses, crawler, limits
from builder.knowledge.sites.settings import SiteSettings


@transaction.atomic
def add(collection: Collection, settings: SiteSettings, editor: User) -> Site:
    """Adds a site, whose first crawl a worker's sweep then starts. Raises ValidationError."""
    Collection.objects.select_for_update().get(pk=collection.pk)
    check_is_new(settings.url, collection.sites.all())
    if collection.sites.count() >= limits.MAX_SITES:
        message = _("A collection holds at most %(limit)s sites.")
        raise ValidationError(message % {"limit": limits.MAX_SITES})
    return collection.sites.create(added_by=editor, **settings.model_dump())


def check_is_new(url: str, sites: QuerySet[Site]) -> None:
    """Raises ValidationError if one of these sites has this address, however it was written."""
    for site in sites:
        # Another spelling, as with "http" or "www.", may reach a site that this one never has.
        is_worth_trying = site.failed and not site.crawled_at and site.url != url
        if addresses.key_of(site.url) == addresses.key_of(url) and not is_worth_trying:
            raise ValidationError(_("That site is here already."))


@transaction.atomic
def change(site: Site, settings: SiteSettings, editor: User) -> None:
    """Changes all of a site but its address. Other paths or another limit start a crawl."""
    row = Site.objects.filter(pk=site.pk)
    reach = settings.model_dump(include={"include", "exclude", "max_pages"})
    site.refresh = settings.refresh
    row.update(refresh=site.refresh, next_crawl_at=site.next_crawl_after(site.crawled_at))
    if any(getattr(site, name) != value for name, value in reach.items()):
        # Whoever widens a crawl must be allowed its host.
        row.update(added_by=editor, **reach)
        stop(site)
        # The links of a page that answers "not modified" would go unseen.
        site.pages.update(validators={})
        refresh(row)


def refresh(sites: QuerySet[Site]) -> None:
    """Queues a crawl of each of these sites that has none under way."""
    sites.filter(due_at=None).update(
        status=Site.Status.QUEUED, percent=0, survey=None, due_at=timezone.now()
    )


def restore_page(site: Site, page_id: int) -> None:
    """Has a page that was removed by hand read again."""
    # With a rank, it also joins a crawl that is already under way.
    if site.pages.filter(pk=page_id, problem="removed").update(problem="", rank=0):
        refresh(Site.objects.filter(pk=site.pk))


def stop(site: Site) -> None:
    """Ends the crawl under way, if there is one. The pages that it has added stay."""
    now = timezone.now()
    Site.objects.filter(pk=site.pk).exclude(due_at=None).update(
        epoch=F("epoch") + 1,
        status=Site.Status.FAILED,
        problem="stopped",
        detail="",
        due_at=None,
        next_crawl_at=site.next_crawl_after(now),
    )


@transaction.atomic
def remove(site: Site) -> None:
    """Takes a site and its pages out of their collection. Citations of them still open."""
    stop(site)
    site.delete()


def finish(sites: QuerySet[Site]) -> None:
    """Does these sites' crawls here and now, or waits for the worker that has one."""
    pending = Site.objects.filter(pk__in=sites.values("pk")).exclude(due_at=None)
    while pending.exists():
        site = pending.filter(due_at__lte=timezone.now()).order_by("due_at").first()
        if site:
            crawler.work(site)
        else:
            time.sleep(0.1)
