"""A collection's sites as their list shows them, and what a poll of that list must replace."""

from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlencode

from django.db.models import Count
from django.urls import reverse
from django.utils import timezone

from builder.accounts.models import User, digest
from builder.knowledge.models import Collection, Member, Site
from builder.knowledge.sites import limits
from builder.knowledge.sites.progress import SiteProgress, of_site

MOMENT = timedelta(minutes=1)


@dataclass(frozen=True)
class SiteRow:
    site: Site
    progress: SiteProgress
    # How many of its pages are still being indexed.
    indexing: int

    @property
    def state(self) -> str:
        """One of "waiting", "reading", "paused", "stopped", "failed" and "ready"."""
        site = self.site
        if site.due_at is None:
            if not site.failed:
                return "ready"
            return "stopped" if site.problem == "stopped" else "failed"
        if site.status == Site.Status.WORKING:
            return "reading"
        if not site.survey:
            return "waiting"
        return "paused" if site.due_at > timezone.now() else "reading"

    @property
    def is_busy(self) -> bool:
        return self.site.pending or self.indexing > 0

    @property
    def is_fresh(self) -> bool:
        return bool(self.site.crawled_at and timezone.now() - self.site.crawled_at < MOMENT)

    @property
    def is_due(self) -> bool:
        return bool(self.site.next_crawl_at and self.site.next_crawl_at - timezone.now() < MOMENT)

    @property
    def has_highest_limit(self) -> bool:
        return self.site.max_pages >= limits.MAX_PAGES

    @property
    def stamp(self) -> str:
        """Changes when the row's buttons do, and at rest when anything in the row does."""
        site = self.site
        facts: list[object] = [site.pending, self.is_busy]
        if not site.pending:
            facts += [self.progress, site.problem, site.crawled_at, site.refresh, site.max_pages]
        return f"{site.pk}-{digest(repr(facts))[:8]}"


@dataclass(frozen=True)
class SiteList:
    collection: Collection
    rows: list[SiteRow]
    can_edit: bool
    removable: bool

    @property
    def is_busy(self) -> bool:
        return any(row.is_busy for row in self.rows)

    @property
    def polls_slowly(self) -> bool:
        return not any(row.state in ("waiting", "reading") for row in self.rows)

    @property
    def pages_stamp(self) -> str:
        """Changes as pages arrive in the collection or leave it."""
        facts = [(row.progress.kept, row.site.pending, row.site.crawled_at) for row in self.rows]
        return digest(repr(facts))[:8]

    @property
    def url(self) -> str:
        """The address that gives the whole list anew."""
        query = urlencode({"edit": int(self.can_edit), "removable": int(self.removable)})
        return f"{reverse('sites', args=[self.collection.pk])}?{query}"

    @property
    def poll_url(self) -> str:
        """The address that gives only what has changed since this list."""
        shown = {"shown": [row.stamp for row in self.rows], "pages": self.pages_stamp}
        return f"{self.url}&{urlencode(shown, doseq=True)}"

    def has_same_sites(self, stamps: list[str]) -> bool:
        shown = [stamp.partition("-")[0] for stamp in stamps]
        return bool(shown) and shown == [str(row.site.pk) for row in self.rows]


def of_collection(collection: Collection, can_edit: bool, removable: bool) -> SiteList:
    sites = list(collection.sites.all())
    indexing = _indexing_counts(sites) if sites else {}
    rows = [SiteRow(site, of_site(site), indexing.get(site.pk, 0)) for site in sites]
    return SiteList(collection, rows, can_edit, removable)


def failing_collections(user: User) -> set[str]:
    """The ids of the collections that this person may use, in which a site's last crawl failed."""
    failed = Site.objects.filter(status=Site.Status.FAILED).exclude(problem="stopped")
    usable = failed.filter(collection__in=Collection.objects.usable_by(user))
    return set(usable.values_list("collection", flat=True))


def _indexing_counts(sites: list[Site]) -> dict[int, int]:
    members = Member.objects.with_status().filter(page__site__in=sites)
    busy = members.filter(status="in_progress")  # type: ignore[misc]
    return dict(busy.values_list("page__site").annotate(Count("page", distinct=True)))
