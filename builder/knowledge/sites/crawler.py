"""A crawl: it looks the site over, visits each page in the queue, and settles what it found.

All that it has done is in the database, so any worker can go on from any page.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from pydantic import TypeAdapter

from builder.functions.models import PrivateHost
from builder.knowledge.models import Site, SitePage
from builder.knowledge.sites import addresses, diagnosis, settlement, shared_lines, sitemaps, visits
from builder.knowledge.sites import survey as surveys
from builder.knowledge.sites.boundary import Boundary, is_document
from builder.knowledge.sites.client import CrawlPostponed, Detour, SiteClient
from builder.knowledge.sites.frontier import Frontier, page_key
from builder.knowledge.sites.outcomes import ABSENCES, CrawlFailed, CrawlTotals, PageProblem
from builder.knowledge.sites.recorder import Recorder
from builder.knowledge.sites.survey import SiteHabits, Survey
from builder.knowledge.sites.visits import PageFetcher, Visit
from builder.lib import database, disk
from builder.lib.jobs import JobLost

logger = logging.getLogger(__name__)

# After this long, a crawl gives way to any other that waits.
TURN_SECONDS = 60
# After this many pages in a row have failed, the start page shows whether the site is down.
FAILURES_IN_A_ROW = 8
RETRY_FAILED_AFTER = timedelta(days=1)
MAX_BAD_SITEMAPS = 10
MAX_SAMPLED_ROWS = 200


def work(site: Site) -> None:
    """Crawls a site to the end or for one turn, unless another worker has it."""
    if not site.claim():
        return
    with suppress(JobLost, Site.DoesNotExist):
        site.refresh_from_db(from_queryset=Site.objects.filter(epoch=site.epoch))
        with closing(Crawler(site)) as crawler:
            try:
                crawler.run()
            except CrawlPostponed as pause:
                crawler.pause(pause.seconds)
            except CrawlFailed as error:
                crawler.fail(error.problem, error.detail)
            except JobLost:
                raise
            except Exception as error:
                # After a fault of the database, the crawl goes on when its lease lapses.
                if not disk.handle_if_full(error) and isinstance(error, database.OUTAGE_ERRORS):
                    raise
                site.report()
                logger.exception("Crawling site %s failed", site.pk)
                crawler.fail("crashed")


class Crawler:
    """One worker's turn at a site whose lease it has."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.survey = TypeAdapter(Survey).validate_python(site.survey or {})
        self.habits = TypeAdapter(SiteHabits).validate_python(site.habits)
        self.totals = CrawlTotals(**site.totals) if self.survey.is_done else CrawlTotals()
        allowed = PrivateHost.objects.open_to(site.added_by_id)
        self.client = SiteClient(allowed, self.survey.manners, self._keep_alive)
        self.fetcher = PageFetcher(self.client, self._keep_alive)
        # What the first look at the site fetched, by the pages' keys.
        self._fetched: dict[str, Visit | PageProblem] = {}

    def run(self) -> None:
        if not self.survey.is_done:
            self._begin()
        bounds = self._boundary()
        frontier = Frontier(self.site, bounds, self.totals)
        recorder = Recorder(self.site, self.survey, self.habits, self.totals, bounds, frontier)
        self._visit_all(frontier, recorder)
        settlement.settle(self.site, self.survey, self.habits, self.totals, bounds)
        if settlement.requeue_orphaned_copies(self.site):
            recorder.recount()
            self._visit_all(frontier, recorder)
        if self.habits.made_up is None:
            self.habits.made_up = self.survey.made_up
        self.habits.echoes_start = self.survey.echoes_start
        unmatched = self.totals.unmatched_paths
        self.habits.matched_paths = [path for path in self._paths if path not in unmatched]
        now = timezone.now()
        self.site.refresh_from_db(fields=["refresh"])
        self.site.succeed(
            problem="",
            detail="",
            survey=None,
            habits=asdict(self.habits),
            totals=asdict(self.totals),
            crawled_at=now,
            next_crawl_at=self.site.next_crawl_after(now),
        )

    def pause(self, seconds: float) -> None:
        """Gives the lease back, for any worker to go on after this long."""
        self.site.report(
            status=Site.Status.QUEUED,
            survey=asdict(self.survey),
            totals=asdict(self.totals),
            due_at=timezone.now() + timedelta(seconds=seconds),
        )

    @transaction.atomic
    def fail(self, problem: str, detail: str = "") -> None:
        now = timezone.now()
        self.site.refresh_from_db(fields=["refresh"])
        next_at = self.site.next_crawl_after(now) and now + RETRY_FAILED_AFTER
        self.site.report(survey=None, totals=asdict(self.totals), next_crawl_at=next_at)
        self.site.fail(problem, detail)

    def close(self) -> None:
        self.fetcher.close()

    @property
    def _paths(self) -> list[str]:
        return [*self.site.include, *self.site.exclude]

    def _keep_alive(self) -> None:
        self.site.keep_alive(0)

    def _boundary(self) -> Boundary:
        origin = addresses.origin_of(self.survey.start_url)
        return Boundary(origin, self.site.folder, self.site.include, self.site.exclude)

    def _begin(self) -> None:
        """Looks the site over, and queues the start, the known pages and those of its sitemaps."""
        start = surveys.visit_start(self.site, self.fetcher)
        sitemap = surveys.sitemap_in(start)
        self.survey.start_url = start.url
        self.survey.is_sitemap = bool(sitemap)
        bounds = self._boundary()
        matched = self.habits.matched_paths
        self.totals.unmatched_paths = tuple(path for path in self._paths if path not in matched)
        self.survey.made_up = surveys.likeness_of_made_up(bounds, self.fetcher)
        frontier = Frontier(self.site, bounds, self.totals)
        with transaction.atomic():
            self.site.report()
            if not sitemap:
                self._fetched[frontier.row_for(start.url, depth=0).key] = start
            self._queue_known_pages()
        self.survey.echoes_start = self._is_echoed(start)
        frontier.note_paths_of(start.url)
        if not is_document(start.url):
            frontier.add(self._listed_pages(bounds, sitemap), depth=0)
            frontier.add(start.links, depth=1)
            self._learn_shared_lines(bounds)
        self.survey.is_done = True
        self.site.report(
            folder=self.site.folder,
            survey=asdict(self.survey),
            habits=asdict(self.habits),
            totals=asdict(self.totals),
        )

    def _is_echoed(self, start: Visit) -> bool:
        if start.page:
            return diagnosis.likeness(start.page, start.url) == self.survey.made_up
        unchanged = self.site.pages.filter(key=page_key(start.url), likeness=self.survey.made_up)
        return bool(self.survey.made_up) and unchanged.exists()

    def _queue_known_pages(self) -> None:
        """Queues every page again. Those with text come first, so the limit cannot displace one."""
        pages = self.site.pages.exclude(problem__in=("removed", "other_site"))
        pages.filter(members=None).exclude(digest="").update(digest="", validators={})
        pages.exclude(digest="").update(rank=0, staged=None)
        pages.filter(digest="").update(rank=F("depth") + 1)

    def _listed_pages(self, bounds: Boundary, given: bytes | None) -> Iterator[str]:
        """The site's pages in the sitemap that was given, or else in those that it has."""
        start_url = self.survey.start_url
        named = [start_url]
        guesses = []
        if not given:
            named = list(
                filter(None, map(addresses.clean, self.client.sitemaps_named_at(start_url)))
            )
            guesses = [url for url in surveys.usual_sitemaps(bounds) if url not in named]

        def note_failure(url: str) -> None:
            if url not in guesses and len(self.totals.bad_sitemaps) < MAX_BAD_SITEMAPS:
                self.totals.bad_sitemaps = (*self.totals.bad_sitemaps, url)

        for url in sitemaps.pages_in(self.client, start_url, named + guesses, note_failure, given):
            self._keep_alive()
            if url and bounds.holds(url):
                yield url

    def _learn_shared_lines(self, bounds: Boundary) -> None:
        """Learns from the first pages what they share, unless one of them is unchanged."""
        needs_carrier = self._has_lost_carrier(bounds)
        sample = {}
        queued = self.site.pages.filter(rank__gte=0).order_by("pk")[:MAX_SAMPLED_ROWS]
        pages = [page for page in queued if bounds.keeps(page.url) and not is_document(page.url)]
        for page in pages[: 2 * shared_lines.SAMPLE_SIZE]:
            if needs_carrier:
                page.validators = {}
            visit = self._fetched[page.key] = self._fetch(page, bounds)
            if isinstance(visit, PageProblem):
                continue
            if visit.is_unchanged and not needs_carrier:
                return
            if visit.page and page_key(visit.url) == page.key and not visit.forbids("noindex"):
                sample[page.key] = visit.page
            if len(sample) == shared_lines.SAMPLE_SIZE:
                break
        is_varied = len({page.text for page in sample.values()}) >= shared_lines.MIN_PAGES
        if sample and (is_varied or needs_carrier or not self.habits.shared.carrier):
            self.habits.shared = shared_lines.learn(sample)

    def _has_lost_carrier(self, bounds: Boundary) -> bool:
        """Whether the page that kept the site's shared text has left, or is about to."""
        shared = self.habits.shared
        if not shared.has_text_to_carry:
            return False
        carrier = self.site.pages.filter(key=shared.carrier).exclude(digest="").first()
        if not carrier:
            return True
        visit = self._fetched[carrier.key] = self._fetch(carrier, bounds)
        return isinstance(visit, PageProblem) and visit.problem in ABSENCES

    def _fetch(self, page: SitePage, bounds: Boundary) -> Visit | PageProblem:
        if page.key in self._fetched:
            return self._fetched.pop(page.key)
        if not bounds.may_visit(page.url):
            return PageProblem("not_included")
        validators = page.validators if page.digest else None
        try:
            return self.fetcher.visit(bounds.on_origin(page.url), bounds.may_visit, validators)
        except PageProblem as error:
            return error
        except Detour as detour:
            return visits.problem_of(detour)

    def _visit_all(self, frontier: Frontier, recorder: Recorder) -> None:
        bounds = self._boundary()
        turn_ends_at = time.monotonic() + TURN_SECONDS
        failures = 0
        while page := frontier.next():
            if not page.digest and recorder.is_full:
                recorder.close_queue()
                continue
            visit = self._fetch(page, bounds)
            recorder.record(page, visit)
            failures = failures + 1 if isinstance(visit, PageProblem) and visit.is_passing else 0
            if failures == FAILURES_IN_A_ROW:
                surveys.visit_start(self.site, self.fetcher)
                failures = 0
            if time.monotonic() > turn_ends_at:
                if Site.due().exclude(pk=self.site.pk).exists():
                    raise CrawlPostponed(0)
                turn_ends_at = time.monotonic() + TURN_SECONDS
