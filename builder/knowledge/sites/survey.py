"""The start of a crawl: where the site is, what it lists, and how it answers for a missing page."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote

from builder.knowledge.models import Site
from builder.knowledge.sites import addresses, boundary, diagnosis, sitemaps, visits
from builder.knowledge.sites.client import Detour, Manners
from builder.knowledge.sites.outcomes import CrawlFailed, PageProblem
from builder.knowledge.sites.shared_lines import SharedLines
from builder.knowledge.sites.visits import PageFetcher, Visit


@dataclass
class Survey:
    """What one crawl has found out, and needs if another worker is to go on with it."""

    manners: Manners = field(default_factory=Manners)
    # Whether the start has been looked at and the queue filled. The rest is set by then.
    is_done: bool = False
    # Where the site's address led.
    start_url: str = ""
    is_sitemap: bool = False
    # The `diagnosis.likeness` of the page at a made-up address, if there was one.
    made_up: str = ""
    # Whether that page is the start page.
    echoes_start: bool = False


@dataclass
class SiteHabits:
    """What is remembered of a site from one crawl to the next."""

    shared: SharedLines = field(default_factory=SharedLines)
    # As in `Survey`, of the first crawl that went well. Another such page may mean an outage.
    made_up: str | None = None
    echoes_start: bool = False
    # Those of the builder's paths that an address has ever had.
    matched_paths: list[str] = field(default_factory=list)


def visit_start(site: Site, fetcher: PageFetcher) -> Visit:
    """Fetches a site's own address, and notes its folder the first time. Raises CrawlFailed."""
    url = addresses.clean(site.url)
    if not url:
        raise CrawlFailed("missing")
    known = site.pages.filter(url=url).exclude(digest="").first()
    try:
        visit = fetcher.visit(
            url,
            may_follow=lambda target: addresses.is_same_site(target, url),
            validators=known.validators if known else None,
        )
    except PageProblem as error:
        raise CrawlFailed(error.problem, error.detail) from None
    except Detour as detour:
        problem = visits.problem_of(detour)
        if problem.problem != "sign_in" and not addresses.is_same_site(detour.url, url):
            raise CrawlFailed("left_site", detour.url) from None
        raise CrawlFailed(problem.problem, problem.detail) from None
    site.folder = site.folder or _folder(url, visit)
    return visit


def sitemap_in(visit: Visit) -> bytes | None:
    if visit.page or visit.is_unchanged:
        return None
    return sitemaps.unpack(visit.reply.body)


def _folder(typed_url: str, visit: Visit) -> str:
    if sitemap_in(visit):
        return "/"
    folder = boundary.folder_of(typed_url)
    if f"{addresses.path_of(visit.url)}/".startswith(folder):
        return folder
    return boundary.folder_of(visit.url)


def usual_sitemaps(bounds: boundary.Boundary) -> list[str]:
    """Where a sitemap may be that robots.txt does not name."""
    return [f"{bounds.origin}{quote(folder)}sitemap.xml" for folder in (bounds.folder, "/")]


def likeness_of_made_up(bounds: boundary.Boundary, fetcher: PageFetcher) -> str:
    """Asks for a page that cannot exist, as some sites answer 200 for those."""
    url = f"{bounds.origin}{quote(bounds.folder)}no-such-page-{secrets.token_hex(6)}"
    with suppress(PageProblem, Detour):
        visit = fetcher.visit(url, bounds.may_visit)
        if visit.page:
            return diagnosis.likeness(visit.page, visit.url)
    return ""
