"""What commands print about sites."""

from collections.abc import Iterable

from django.db.models import Count, Q, QuerySet

from builder.knowledge.models import Site, SitePage
from builder.knowledge.sites import outcomes, progress

# For each site.
MAX_PAGES_NAMED = 20


def tally(sites: QuerySet[Site]) -> str:
    """How far these sites' crawls are."""
    pages = SitePage.objects.filter(site__in=sites)
    counts = pages.aggregate(found=Count("pk"), visited=Count("pk", filter=Q(rank=None)))
    return f"Fetching pages, {counts['visited']:,} of {counts['found']:,} found"


def summary(site: Site, earlier: Site | None = None) -> str:
    """A site's line of counts. `earlier` is the site as another crawl, just before, left it."""
    now = progress.of_site(site)
    crawls = [outcomes.CrawlTotals(**each.totals) for each in (site, earlier) if each]
    added = sum(totals.added for totals in crawls)
    changed = sum(totals.changed for totals in crawls)
    removed = sum(totals.removed for totals in crawls)
    return (
        f"{site.url}: {now.kept} kept, {added} added, {changed} changed, {removed} removed, "
        f"{now.failed} failed"
    )


def notes(site: Site) -> list[str]:
    """The pages that could not be read, and what else the counts do not say."""
    failed = site.pages.filter(problem__in=outcomes.FAILURES).order_by("pk")
    lines = [f"{page.url}: {page.error_message}" for page in failed[:MAX_PAGES_NAMED]]
    unnamed = failed.count() - len(lines)
    if unnamed > 0:
        lines.append(f"{site.url}: {unnamed} more of its pages could not be read.")
    totals = outcomes.CrawlTotals(**site.totals)
    if totals.is_capped:
        lines.append(f"{site.url}: It has more pages than its limit of {site.max_pages}.")
    for path in totals.unmatched_paths:
        lines.append(f"{site.url}: No page was found with the path {path}")
    if totals.has_met_traps:
        lines.append(f"{site.url}: Addresses that go on without end were passed over.")
    if totals.spared:
        lines.append(f"{site.url}: {totals.spared} pages went missing at once, and stay for now.")
    return lines


def failure(site: Site) -> str:
    return f"{site.url}: {site.error_message or outcomes.explain('no_pages')}"


def without_pages(sites: Iterable[Site]) -> list[str]:
    """The reason for each of these sites that has given no page at all."""
    return [failure(site) for site in sites if not progress.of_site(site).kept]
