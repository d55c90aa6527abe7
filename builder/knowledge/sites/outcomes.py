"""Why a page was not kept or a crawl failed, and what a crawl did."""

from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _

# The page could not be read this time. Any text that it had goes on answering.
FAILURES = {
    "unreachable": _("It could not be fetched. %(detail)s"),
    "status": _("The server answered HTTP %(detail)s."),
    "no_robots": _("The site's robots.txt answered HTTP %(detail)s, so nothing may be fetched."),
    "redirects": _("It redirects without end."),
    "busy": _("The server kept asking for fewer requests."),
    "sign_in": _("It asks visitors to sign in."),
    "bot_check": _("It shows a check for robots instead of the page."),
    "error_page": _("It shows an error page."),
    "like_missing": _("It shows the same page as an address that does not exist."),
    "scripts": _("It is empty without JavaScript, which is not run here."),
    "empty": _("It has no text."),
    "too_large": _("It is over the limit of %(detail)s MB."),
    "unreadable": _("It could not be read."),
    "detour": _("It leads to %(detail)s for now."),
    "limit": _("It is past this site's limit of pages or of size."),
}
# The page is no more, or is not to be kept. Its text leaves when the crawl ends well.
ABSENCES = {
    "missing": _("It was not found."),
    "moved": _("It has moved to %(detail)s"),
    "robots": _("The site's robots.txt closes it."),
    "noindex": _("It asks not to be indexed."),
    "duplicate": _("It has the same text as %(detail)s"),
    "only_links": _("It is only a list of links."),
    "not_included": _("It is not among the paths to read."),
    "other_type": _("It is neither a page nor a document."),
    "other_site": _("It is a document on another site."),
    "removed": _("It was removed from the collection by hand."),
}
# Only a whole crawl has these.
CRAWL_PROBLEMS = {
    "stopped": _("It was stopped."),
    "left_site": _("It leads to another site, %(detail)s. To read that one, add its address."),
    "no_pages": _("No page with text was found there."),
    "same_page": _("It answers every address with the same page."),
    "crashed": _("Something went wrong while reading it."),
}


def explain(problem: str, detail: str = "") -> str:
    """The sentence for a problem of a page or of a crawl."""
    return str((FAILURES | ABSENCES | CRAWL_PROBLEMS)[problem]) % {"detail": detail}


class PageProblem(Exception):
    """A page gives no text to keep. `problem` is a key of `FAILURES` or of `ABSENCES`."""

    def __init__(self, problem: str, detail: object = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.detail = str(detail)

    @property
    def is_passing(self) -> bool:
        """Whether another try may go better."""
        is_server_error = self.problem == "status" and self.detail.startswith("5")
        return is_server_error or self.problem in ("unreachable", "busy")


class CrawlFailed(Exception):
    """The crawl cannot go on, and must remove nothing."""

    def __init__(self, problem: str, detail: object = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.detail = str(detail)


@dataclass
class CrawlTotals:
    """What one crawl did."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    # So many pages went missing at once that they stay until a later crawl agrees.
    spared: int = 0
    # Whether it met more pages than the site's limit allows.
    is_capped: bool = False
    # Whether it passed over addresses that lie too deep, or that are variants without end.
    has_met_traps: bool = False
    # The sitemaps that were named and could not be read.
    bad_sitemaps: tuple[str, ...] = ()
    # The paths to read or to leave out that no address has had, and so may be mistyped.
    unmatched_paths: tuple[str, ...] = ()
