"""Judges what each visit of a crawl gave, and stores it."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from builder.knowledge.models import Member, Site, SitePage
from builder.knowledge.sites import (
    addresses,
    boundary,
    diagnosis,
    limits,
    near_copies,
    settlement,
    texts,
)
from builder.knowledge.sites.frontier import RETRY_RANK, Frontier, page_key
from builder.knowledge.sites.outcomes import ABSENCES, CrawlTotals, PageProblem
from builder.knowledge.sites.parsed_page import ParsedPage
from builder.knowledge.sites.survey import SiteHabits, Survey
from builder.knowledge.sites.texts import PageText
from builder.knowledge.sites.visits import Visit
from builder.lib import text

# Many sites redirect "for now" what has moved for good.
LONGEST_DETOUR = timedelta(days=3)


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
        """Raises PageProblem for a page that is what a made-up address gave."""
        survey = self._survey
        if not survey.made_up or page.key == page_key(survey.start_url):
            return
        if diagnosis.likeness(parsed, visit.url) == survey.made_up:
            is_usual = self._habits.made_up in (None, survey.made_up)
            is_usual = is_usual or (survey.echoes_start and self._habits.echoes_start)
            if is_usual:
                raise PageProblem("missing")
            is_fault = diagnosis.sounds_like_fault(parsed.text)
            raise PageProblem("error_page" if is_fault else "like_missing")

    def _record_redirect(self, page: SitePage, visit: Visit) -> None:
        """A page that leads to another is no page of its own, once that is known to last."""
        if not (visit.page or visit.is_permanent):
            # A download often leads to an address that is good for a few minutes.
            self._record_own(page, visit)
            return
        has_lasted = page.missing_since and page.missing_since < timezone.now() - LONGEST_DETOUR
        is_detour = page.digest and not (visit.is_permanent or has_lasted)
        if is_detour and self._text_of(page, visit).digest != page.digest:
            raise PageProblem("detour", visit.url)
        self._record_problem(page, PageProblem("moved", visit.url))
        landing = self._frontier.row_for(visit.url, page.depth)
        if not visit.page:
            self._site.pages.filter(pk=page.pk).update(documents=[landing.key])
        if not (landing.digest or landing.problem in ABSENCES):
            self.record(landing, visit)

    def _record_own(self, page: SitePage, visit: Visit) -> None:
        # A sitemap that was given has said which pages are wanted.
        links = visit.document_links if self._survey.is_sitemap else visit.links
        self._frontier.add(links, page.depth + 1, addresses.is_dated(page.url))
        if not page.digest and (documents := texts.document_keys(visit)) != page.documents:
            self._site.pages.filter(pk=page.pk).update(documents=documents)
        if not self._bounds.keeps(page.url):
            raise PageProblem("not_included")
        if visit.is_unchanged:
            self._update(page)
            return
        if visit.forbids("noindex"):
            raise PageProblem("noindex")
        kept = self._text_of(page, visit)
        if kept.digest == page.digest:
            self._update(page, validators=kept.validators, documents=kept.documents)
            texts.rename(page, kept)
        elif page.digest and visit.page:
            self._stage(page, kept)
        elif not (visit.page and self._is_near_copy(page, visit.page, kept)):
            self._keep(page, visit, kept)

    def _stage(self, page: SitePage, kept: PageText) -> None:
        is_fault = diagnosis.sounds_like_fault(kept.data.decode())
        if is_fault and not diagnosis.sounds_like_fault(texts.newest_of(page)):
            raise PageProblem("error_page")
        self._update(page, **texts.stage(kept))

    def _text_of(self, page: SitePage, visit: Visit) -> PageText:
        if not visit.page:
            if page.digest and not visit.document_suffix:
                raise PageProblem("error_page")
            return texts.of_document(visit, page.url)
        if texts.holds_document(page):
            raise PageProblem("error_page")
        return texts.of_page(visit, visit.page, page.key, self._habits.shared)

    def _is_near_copy(self, page: SitePage, parsed: ParsedPage, kept: PageText) -> bool:
        """Marks a new page as the copy of another, or puts it off until that has been read."""
        original = near_copies.same_empty_month(self._site, page, kept.data.decode())
        url = addresses.clean(parsed.canonical)
        if url and page_key(url) != page.key:
            self._frontier.add([url], page.depth + 1)
            canonical = self._site.pages.filter(key=page_key(url)).first()
            if canonical and canonical.digest and canonical.problem not in ABSENCES:
                if near_copies.agrees(canonical, kept.data.decode()):
                    original = canonical
            elif canonical and canonical.rank is not None and (page.rank or 0) < RETRY_RANK:
                self._update(page, rank=RETRY_RANK)
                return True
        if original:
            self._mark_as_copy(page, original)
        return bool(original)

    def _mark_as_copy(self, page: SitePage, original: SitePage) -> None:
        self._update(page, problem="duplicate", detail=original.url, likeness=original.likeness)

    def _keep(self, page: SitePage, visit: Visit, kept: PageText) -> None:
        twin = self._page_with(kept.digest)
        canonical = addresses.clean(visit.page.canonical) if visit.page else ""
        if twin and not (canonical and page_key(canonical) == page.key):
            self._mark_as_copy(page, twin)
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
        return self._site.pages.filter(staged__isnull=False, staged_digest=digest).first()

    def _record_problem(self, page: SitePage, error: PageProblem) -> None:
        fields: dict[str, Any] = {"problem": error.problem, "missing_since": page.missing_since}
        fields["detail"] = text.storable(error.detail)[: limits.MAX_ADDRESS_LENGTH]
        if error.is_passing and (page.rank or 0) < RETRY_RANK:
            fields["rank"] = RETRY_RANK
        if error.problem in (*settlement.SUSPECT_PROBLEMS, "detour"):
            fields["missing_since"] = page.missing_since or timezone.now()
        if page.digest and error.problem in ABSENCES:
            # It is about to leave, which makes room for another.
            self._kept_count -= 1
        self._update(page, **fields)

    @transaction.atomic
    def _update(self, page: SitePage, **fields: Any) -> None:
        """Takes a page off the queue, as a good one unless the fields say otherwise."""
        self._site.report(totals=asdict(self._totals))
        fields = {"rank": None, "problem": "", "detail": "", "missing_since": None} | fields
        SitePage.objects.filter(pk=page.pk).exclude(problem="removed").update(**fields)
