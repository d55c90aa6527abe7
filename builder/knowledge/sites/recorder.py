"""Judges what each visit of a crawl gave, and stores it."""

from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from builder.knowledge.models import Member, Site, SitePage
from builder.knowledge.sites import addresses, boundary, diagnosis, limits, settlement, texts
from builder.knowledge.sites.frontier import RETRY_RANK, Frontier, page_key
from builder.knowledge.sites.outcomes import ABSENCES, CrawlTotals, PageProblem
from builder.knowledge.sites.parsed_page import ParsedPage
from builder.knowledge.sites.survey import SiteHabits, Survey
from builder.knowledge.sites.texts import PageText
from builder.knowledge.sites.visits import Visit
from builder.lib import text


class Recorder:
    """A new page's text is kept at once. A changed one is staged, and a missing one marked."""

    def __init__(
        self,
        site: Site,
        survey: Survey,
        habits: SiteHabits,
        totals: CrawlTotals,
        bounds: boundary.Boundary,
        frontier: Frontier,
    ) -> None:
        self._site = site
        self._survey = survey
        self._habits = habits
        self._totals = totals
        self._bounds = bounds
        self._frontier = frontier
        self.recount()

    def recount(self) -> None:
        self._kept_count = self._site.pages.exclude(digest="").count()
        members = Member.objects.filter(page__site=self._site)
        self._kept_bytes = members.aggregate(size=Sum("document__content__size", default=0))["size"]

    @property
    def is_full(self) -> bool:
        return self._kept_count >= self._site.max_pages or self._kept_bytes >= limits.MAX_SITE_BYTES

    @transaction.atomic
    def close_queue(self) -> None:
        """Gives up the new pages that wait, as the site has reached its limit."""
        waiting = self._site.pages.filter(rank__gte=0, digest="")
        if waiting.filter(problem__in=("", "limit")).update(problem="limit", detail=""):
            self._totals.is_capped = True
        waiting.update(rank=None)
        self._site.report(totals=asdict(self._totals))

    def record(self, page: SitePage, visit: Visit | PageProblem) -> None:
        try:
            if isinstance(visit, PageProblem):
                raise visit
            if visit.page:
                self._check_not_missing(page, visit, visit.page)
            if page_key(visit.url) == page.key:
                self._record_own(page, visit)
            else:
                self._record_redirect(page, visit)
        except PageProblem as error:
            self._record_problem(page, error)

    def _check_not_missing(self, page: SitePage, visit: Visit, parsed: ParsedPage) -> None:
        """Raises PageProblem for a page that is what a made-up address gave, or says that it is."""
        survey = self._survey
        is_made_up = survey.made_up and diagnosis.likeness(parsed, visit.url) == survey.made_up
        if is_made_up and page.key != page_key(survey.start_url):
            is_usual = self._habits.made_up in (None, survey.made_up)
            is_usual = is_usual or (survey.echoes_start and self._habits.echoes_start)
            if is_usual or diagnosis.says_not_found(parsed):
                raise PageProblem("missing")
            raise PageProblem("error_page")
        if diagnosis.says_not_found(parsed):
            raise PageProblem("error_page")

    def _record_redirect(self, page: SitePage, visit: Visit) -> None:
        """A page that leads to another is no page of its own, once that is known to last."""
        landing = self._frontier.row_for(visit.url, page.depth)
        if page.digest and not visit.is_permanent and not self._has_same_text(page, visit):
            raise PageProblem("detour", visit.url)
        self._record_problem(page, PageProblem("moved", visit.url))
        is_new = not (landing.digest or landing.problem)
        if is_new and not (self.is_full and not page.digest):
            self.record(landing, visit)

    def _has_same_text(self, page: SitePage, visit: Visit) -> bool:
        return bool(visit.page and diagnosis.likeness(visit.page, visit.url) == page.likeness)

    def _record_own(self, page: SitePage, visit: Visit) -> None:
        if not visit.is_unchanged:
            self._follow(page, visit)
        if not self._bounds.keeps(page.url):
            raise PageProblem("not_included")
        if visit.is_unchanged:
            self._update(page)
            return
        if visit.forbids("noindex"):
            raise PageProblem("noindex")
        kept = self._text_of(page, visit)
        if kept.digest == page.digest:
            self._update(page, validators=kept.validators)
        elif page.digest and visit.page:
            self._update(page, staged=texts.stage(kept))
        else:
            self._keep(page, visit, kept)

    def _follow(self, page: SitePage, visit: Visit) -> None:
        links = visit.links
        if self._survey.is_sitemap:
            # The sitemap has said which pages are wanted.
            links = [link for link in map(addresses.clean, links) if boundary.is_document(link)]
        self._frontier.add(links, page.depth + 1)

    def _text_of(self, page: SitePage, visit: Visit) -> PageText:
        if not visit.page:
            if page.digest and not visit.document_suffix:
                raise PageProblem("error_page")
            return texts.of_document(visit)
        if page.digest and not page.likeness:
            # A page has come in the place of a document.
            raise PageProblem("error_page")
        return texts.of_page(visit, visit.page, page.key, self._habits.shared)

    def _keep(self, page: SitePage, visit: Visit, kept: PageText) -> None:
        twin = self._page_with(kept.digest)
        canonical = addresses.clean(visit.page.canonical) if visit.page else ""
        if twin and not (canonical and page_key(canonical) == page.key):
            self._update(page, problem="duplicate", detail=twin.url, likeness=twin.likeness)
            return
        texts.keep(self._site, page, kept)
        if twin:
            self._update(twin, problem="duplicate", detail=kept.url)
            settlement.drop(self._site.pages.filter(pk=twin.pk))
        elif page.digest:
            self._totals.changed += 1
        else:
            self._totals.added += 1
            self._kept_count += 1
            self._kept_bytes += len(kept.data)
        self._site.report(totals=asdict(self._totals))

    def _page_with(self, digest: str) -> SitePage | None:
        """The page that has this text, or is about to."""
        twin = self._site.pages.filter(digest=digest).exclude(problem__in=ABSENCES).first()
        if twin or not self._site.crawled_at:
            return twin
        return self._site.pages.filter(staged__digest=digest).first()

    def _record_problem(self, page: SitePage, error: PageProblem) -> None:
        fields: dict[str, Any] = {"problem": error.problem, "missing_since": page.missing_since}
        fields["detail"] = text.storable(error.detail)[: limits.MAX_ADDRESS_LENGTH]
        if error.is_passing and (page.rank or 0) < RETRY_RANK:
            fields["rank"] = RETRY_RANK
        if error.problem in settlement.SUSPECT_PROBLEMS:
            fields["missing_since"] = page.missing_since or timezone.now()
            if page.digest:
                # It is about to leave, which makes room for another.
                self._kept_count -= 1
        self._update(page, **fields)

    @transaction.atomic
    def _update(self, page: SitePage, **fields: Any) -> None:
        """Takes a page off the queue, as a good one unless the fields say otherwise."""
        self._site.report(totals=asdict(self._totals))
        fields = {"rank": None, "problem": "", "detail": "", "missing_since": None} | fields
        SitePage.objects.filter(pk=page.pk).exclude(problem="removed").update(**fields)
