"""The end of a crawl, when changed texts take effect and missing pages leave.

Both wait until now, as only the whole crawl shows whether the site was well.
"""

from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from builder.knowledge.models import Member, Site, SitePage
from builder.knowledge.sites import texts
from builder.knowledge.sites.boundary import Boundary, is_document
from builder.knowledge.sites.outcomes import (
    ABSENCES,
    FAILURES,
    CrawlFailed,
    CrawlTotals,
    PageProblem,
)
from builder.knowledge.sites.survey import SiteHabits, Survey

# A site that has lost this many pages, and over half, has more likely broken than shrunk.
MIN_SUSPECT_LOSS = 5
SUSPECT_PROBLEMS = ("missing", "noindex", "moved", "other_type", "only_links")
# Under a day, so that the next daily crawl counts.
CONFIRM_AFTER = timedelta(hours=20)
FORGET_AFTER = timedelta(days=30)
# Two pages may be merged into one. Three that turn into one text, or two into a notice, are broken.
MIN_ALIKE = 3
MAX_SHARE_LIKE_MISSING = 1 / 3
MAX_NOTICE_LENGTH = 1000


def settle(
    site: Site, survey: Survey, habits: SiteHabits, totals: CrawlTotals, bounds: Boundary
) -> None:
    """Applies what the crawl found. Raises CrawlFailed, before any of it, if the site is unwell."""
    _refuse_notices(site)
    _check_health(site, survey, habits)
    for pk in list(site.pages.filter(staged__isnull=False).values_list("pk", flat=True)):
        _apply_change(site, site.pages.get(pk=pk), totals)
    with transaction.atomic():
        site.report()
        _accept_new_missing_page(site)
        _remove_absent(site, totals)
        _remove_unlinked_documents(site, totals, bounds)
        gone = site.pages.filter(digest="", problem="missing")
        gone.filter(missing_since__lt=timezone.now() - FORGET_AFTER).delete()


def requeue_orphaned_copies(site: Site) -> bool:
    """Queues the duplicates of a text that no page has any more. Says whether there were any."""
    held = site.pages.exclude(digest="").values("likeness")
    orphans = site.pages.filter(problem="duplicate").exclude(likeness__in=held)
    return bool(orphans.update(rank=0, problem="", detail=""))


def _refuse_notices(site: Site) -> None:
    """Drops a new text that has taken the place of several different pages."""
    changed = site.pages.filter(staged__isnull=False)
    groups = changed.values_list("staged_likeness").annotate(were=Count("likeness", distinct=True))
    for likeness, were in list(groups.filter(were__gt=1)):
        alike = changed.filter(staged_likeness=likeness)
        is_short = len(texts.staged_in(alike[0]).data) <= MAX_NOTICE_LENGTH
        if is_short or were >= MIN_ALIKE:
            alike.update(staged=None, problem="error_page")


def _check_health(site: Site, survey: Survey, habits: SiteHabits) -> None:
    well = site.pages.filter(problem="").exclude(digest="")
    # A copy of a page that is gone is about to take its place.
    if not (well.exists() or site.pages.filter(problem="duplicate").exists()):
        problems = site.pages.exclude(problem="").values_list("problem").annotate(count=Count("pk"))
        failures = problems.filter(problem__in=[*FAILURES, "noindex", "robots"])
        commonest = failures.order_by("-count").first()
        if not commonest:
            raise CrawlFailed("no_pages")
        raise CrawlFailed(commonest[0], site.pages.filter(problem=commonest[0])[0].detail)
    is_new_echo = survey.echoes_start and habits.made_up is not None and not habits.echoes_start
    if is_new_echo and well.count() == 1 and well.filter(staged__isnull=False).exists():
        raise CrawlFailed("same_page")


def _apply_change(site: Site, page: SitePage, totals: CrawlTotals) -> None:
    text = texts.staged_in(page)
    row = site.pages.filter(pk=page.pk)
    twin = site.pages.filter(digest=text.digest, problem="", staged__isnull=True).first()
    if twin:
        row.update(staged=None, problem="duplicate", detail=twin.url, likeness=text.likeness)
        return
    try:
        texts.keep(site, page, text)
        totals.changed += 1
    except PageProblem as error:
        row.update(staged=None, problem=error.problem)


def _accept_new_missing_page(site: Site) -> None:
    """A site may redesign its page for what is missing. An outage shows that page far more."""
    alike = site.pages.filter(problem="like_missing")
    held = site.pages.exclude(digest="")
    if alike.exclude(digest="").count() <= MAX_SHARE_LIKE_MISSING * held.count():
        alike.update(problem="missing", missing_since=timezone.now())


def _remove_unlinked_documents(site: Site, totals: CrawlTotals, bounds: Boundary) -> None:
    """Sites put a new edition of a document at a new address, and leave the old one in place."""
    linking = site.pages.exclude(digest="", problem__in=("missing", "robots"))
    linked = set()
    for url, keys in linking.values_list("url", "documents").iterator():
        if keys and bounds.may_visit(url):
            linked.update(keys)
    # Those at depth 0 are from a sitemap, or are the start.
    found_by_link = site.pages.filter(depth__gt=0).exclude(problem="removed")
    rows = found_by_link.values_list("pk", "key", "url").iterator()
    ids = [pk for pk, key, url in rows if key not in linked and is_document(url)]
    totals.removed += site.pages.filter(pk__in=ids).exclude(digest="").count()
    site.pages.filter(pk__in=ids).delete()


def _remove_absent(site: Site, totals: CrawlTotals) -> None:
    held = site.pages.exclude(digest="")
    leaving = held.filter(problem__in=ABSENCES)
    suspect = Q(problem__in=SUSPECT_PROBLEMS, missing_since__gt=timezone.now() - CONFIRM_AFTER)
    loss = leaving.filter(suspect).count()
    # A site whose pages have new addresses has gained what it lost.
    is_made_up_for = 2 * totals.added >= loss
    if loss >= MIN_SUSPECT_LOSS and 2 * loss > held.count() and not is_made_up_for:
        totals.spared = loss
        leaving = leaving.exclude(suspect)
    totals.removed += drop(leaving)


def drop(pages: QuerySet[SitePage]) -> int:
    """Takes these pages' texts out of the collection, and says how many there were."""
    Member.objects.filter(page__in=pages).delete()
    return pages.update(digest="", validators={}, staged=None)
