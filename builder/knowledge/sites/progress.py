"""How a site stands, for a page or a command to show."""

from dataclasses import dataclass

from django.db.models import Count, Q

from builder.knowledge.models import Site
from builder.knowledge.sites.outcomes import ABSENCES, FAILURES, CrawlTotals


@dataclass(frozen=True)
class SiteProgress:
    # The pages whose text is in the collection.
    kept: int
    # The addresses that are known, and those of them that the crawl under way has visited.
    found: int
    visited: int
    # Pages by their `problem`: in `FAILURES`, and in `ABSENCES`.
    failed: int
    skipped: int
    # Those of the failed ones that are empty without scripts.
    need_scripts: int
    totals: CrawlTotals


def of_site(site: Site) -> SiteProgress:
    counts = site.pages.aggregate(
        kept=Count("pk", filter=~Q(digest="")),
        found=Count("pk"),
        visited=Count("pk", filter=Q(rank=None)),
        failed=Count("pk", filter=Q(problem__in=FAILURES)),
        skipped=Count("pk", filter=Q(problem__in=ABSENCES)),
        need_scripts=Count("pk", filter=Q(problem="scripts")),
    )
    if site.pending and not site.survey:
        counts["visited"] = 0
    return SiteProgress(**counts, totals=CrawlTotals(**site.totals))
