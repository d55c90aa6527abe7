"""Gives a duplicate's site the pages of its original, so that nothing is read or embedded again."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from builder.knowledge.models import Document, Member, Site, SitePage
from builder.knowledge.sites import commands

# Each batch is one transaction, and on SQLite every other writer waits for it.
BATCH_SIZE = 200
# If the process dies while it copies, the site is crawled after this long.
HOLD = timedelta(hours=1)


def hold(site: Site) -> None:
    """Keeps workers from a new site until `copy` is done. Call it in the site's transaction."""
    Site.objects.filter(pk=site.pk).update(due_at=None, next_crawl_at=timezone.now() + HOLD)


def copy(source: Site, site: Site) -> None:
    """Copies the pages between two sites that have one owner, and then the schedule."""
    ids = list(source.pages.order_by("pk").values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH_SIZE):
        _copy_pages(ids[start : start + BATCH_SIZE], site)
    row = Site.objects.filter(pk=site.pk)
    row.update(
        status=Site.Status.READY,
        percent=100,
        folder=source.folder,
        habits=source.habits,
        totals=source.totals,
        crawled_at=source.crawled_at,
        next_crawl_at=site.next_crawl_after(source.crawled_at),
    )
    if source.pending or source.failed:
        commands.refresh(row)


@transaction.atomic
def _copy_pages(ids: list[int], site: Site) -> None:
    pages = SitePage.objects.in_bulk(ids)
    members = Member.objects.filter(page__in=ids).select_related("document").order_by("pk")
    originals = list(members.select_for_update())
    for page in pages.values():
        page.pk = None
        page.site = site
        page.rank = None
        page.staged = None
    SitePage.objects.bulk_create(pages.values())
    copies = []
    for member in originals:
        assert member.page_id
        page = pages[member.page_id]
        document = Document(
            content_id=member.document.content_id,
            name=member.document.name,
            url=member.document.url,
            collection_id=site.collection_id,
        )
        copies.append(
            Member(
                collection_id=site.collection_id,
                document=document,
                page=page,
                key=page.member_key,
                attributes=member.attributes,
            )
        )
    Document.objects.bulk_create(member.document for member in copies)
    Member.objects.bulk_create(copies)
