"""The queue of a crawl, which is its site's page rows: the sitemap first, then breadth first."""

from collections.abc import Iterable
from itertools import islice

from django.db.models import Count

from builder.accounts.models import digest
from builder.knowledge.models import Site, SitePage
from builder.knowledge.sites import addresses, boundary, limits
from builder.knowledge.sites.outcomes import CrawlTotals

# Past this many addresses of one pattern, the rest wait until all other pages have had their turn.
COMMON_PATTERN = 50
LATE_RANK = 100
# That of a page whose first try failed.
RETRY_RANK = 1000
BATCH_SIZE = 500
# The keys that are remembered, to spare the database the links that every page has.
MAX_REMEMBERED = 2000


def page_key(url: str) -> str:
    return digest(addresses.key_of(url))


class Frontier:
    """Adds addresses to the queue, within the site's boundary and limits."""

    def __init__(self, site: Site, bounds: boundary.Boundary, totals: CrawlTotals) -> None:
        self._site = site
        self._bounds = bounds
        self._totals = totals
        self._room = limits.ADDRESSES_PER_PAGE * site.max_pages + limits.SPARE_ADDRESSES
        self._room -= site.pages.count()
        self._met: set[str] = set()

    def next(self) -> SitePage | None:
        return self._site.pages.filter(rank__gte=0).order_by("rank", "pk").first()

    def row_for(self, url: str, depth: int) -> SitePage:
        """The row of an address that has been reached, whatever the limits."""
        fields = {"url": url, "depth": depth, "pattern": digest(addresses.pattern_of(url)[0])}
        return self._site.pages.get_or_create(key=page_key(url), defaults=fields)[0]

    def add(self, links: Iterable[str], depth: int, is_from_dated: bool = False) -> None:
        """Queues those of these addresses that are new. At depth 0 they are from a sitemap.

        `is_from_dated` says whether the page that links to them has a date in its address.
        """
        links = iter(links)
        while not self._is_overfull and (batch := list(islice(links, BATCH_SIZE))):
            if len(self._met) > MAX_REMEMBERED:
                self._met.clear()
            pages: dict[str, SitePage] = {}
            for link in batch:
                if link not in self._met and (page := self._candidate(link, depth)):
                    pages.setdefault(page.key, page)
            self._met.update(batch)
            if pages:
                known = set(self._site.pages.filter(key__in=pages).values_list("key", flat=True))
                self._insert(
                    [page for key, page in pages.items() if key not in known], is_from_dated
                )

    def note_paths_of(self, url: str) -> None:
        """Strikes the builder's paths that an address has off those that have matched nothing."""
        totals = self._totals
        if totals.unmatched_paths and self._bounds.is_on_site(url):
            unmatched = [
                path for path in totals.unmatched_paths if not self._bounds.has(url, [path])
            ]
            totals.unmatched_paths = tuple(unmatched)

    @property
    def _is_overfull(self) -> bool:
        return self._room <= 0 and self._totals.is_capped

    def _candidate(self, link: str, depth: int) -> SitePage | None:
        url = addresses.clean(link)
        if not url:
            return None
        self.note_paths_of(url)
        page = SitePage(site=self._site, depth=depth, rank=depth + 1)
        if self._bounds.may_visit(url):
            page.url = self._bounds.on_origin(url)
        elif boundary.is_document(url) and not self._bounds.is_on_site(url):
            # It is listed, so that the owner knows to add it.
            page.url = url
            page.rank = None
            page.problem = "other_site"
        else:
            return None
        page.key = page_key(url)
        page.pattern = digest(addresses.pattern_of(url)[0])
        return page

    def _insert(self, pages: list[SitePage], is_from_dated: bool) -> None:
        if not pages:
            return
        alike = self._site.pages.filter(pattern__in={page.pattern for page in pages})
        counts = dict(alike.values_list("pattern").annotate(count=Count("pk")))
        admitted = []
        for page in pages:
            count = counts.get(page.pattern, 0)
            is_late = page.depth > 0 and count >= COMMON_PATTERN
            # One pattern must not use up the room that the site's other pages need.
            if _is_trap(page, count, is_from_dated) or (
                is_late and self._room <= self._site.max_pages
            ):
                self._totals.has_met_traps = True
            elif self._room <= 0:
                self._totals.is_capped = True
            else:
                if is_late and page.rank:
                    page.rank += LATE_RANK
                counts[page.pattern] = count + 1
                self._room -= 1
                admitted.append(page)
        SitePage.objects.bulk_create(admitted, ignore_conflicts=True)


def _is_trap(page: SitePage, variant_count: int, is_from_dated: bool) -> bool:
    if page.depth > limits.MAX_DEPTH or addresses.is_endless(page.url):
        return True
    max_variants = addresses.pattern_of(page.url)[1]
    # What a sitemap lists is meant to be read, and so are minutes and reports named by their date.
    if not page.depth or max_variants is None or boundary.is_document(page.url):
        return False
    # A calendar leads from date to date, where news is linked from a list.
    if addresses.is_dated(page.url) and not is_from_dated:
        return False
    return variant_count >= max_variants
