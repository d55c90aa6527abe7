"""Sites that a collection keeps current, and the addresses that their crawls have met."""

from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from builder.accounts.models import User, digest
from builder.knowledge.models.collections import Collection
from builder.knowledge.sites import limits, outcomes
from builder.lib.fields import OrderedJSONField
from builder.lib.jobs import Job


class Site(Job):
    """A web address whose pages a collection keeps current. Its job is the crawl.

    `sites.commands` starts and stops that. The job has failed if the last crawl did.
    """

    class Refresh(models.TextChoices):
        DAILY = "daily", _("Every day")
        WEEKLY = "weekly", _("Every week")
        MANUAL = "manual", _("Only when I ask")

    INTERVALS = {Refresh.DAILY.value: timedelta(days=1), Refresh.WEEKLY.value: timedelta(days=7)}

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="sites")
    # Whose private hosts the crawl may reach. With none, it has those that are open to everyone.
    added_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    url = models.TextField()
    # Lists of paths, as in `sites.boundary`.
    include = OrderedJSONField(default=list)
    exclude = OrderedJSONField(default=list)
    refresh = models.CharField(max_length=10, choices=Refresh, default=Refresh.DAILY)
    max_pages = models.PositiveIntegerField(default=limits.DEFAULT_PAGES)
    # The path of the folder that is read. The first crawl to reach the site sets it.
    folder = models.TextField(blank=True)
    # What the crawl under way has learnt, as a `sites.survey.Survey`. Null until it has begun.
    survey = OrderedJSONField(null=True)
    # What is remembered between crawls, as a `sites.survey.SiteHabits`.
    habits = OrderedJSONField(default=dict)
    # What the last crawl did, as in `sites.outcomes.CrawlTotals`.
    totals = OrderedJSONField(default=dict)
    crawled_at = models.DateTimeField(null=True)
    next_crawl_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["collection", "url"], name="site_once")]
        ordering = ["pk"]

    @property
    def error_message(self) -> str:
        """Why the last crawl failed, for a person to read."""
        return outcomes.explain(self.problem, self.detail) if self.problem else ""

    def next_crawl_after(self, moment: datetime | None) -> datetime | None:
        """When the schedule has the next crawl, if the last one ended at this moment."""
        if self.refresh not in self.INTERVALS:
            return None
        return (moment or timezone.now()) + self.INTERVALS[self.refresh]


class SitePage(models.Model):
    """An address that a crawl has met. Its text, if it is kept, is a member of the collection."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="pages")
    # Digests of `addresses.key_of` and `addresses.pattern_of`.
    key = models.CharField(max_length=64)
    pattern = models.CharField(max_length=64)
    url = models.TextField()
    # How many links it is from the start or the sitemap.
    depth = models.PositiveSmallIntegerField(default=0)
    # Its place in the queue of the crawl under way, lowest first. Null once it has been visited.
    rank = models.PositiveSmallIntegerField(null=True)
    # Why the last visit kept nothing new, as in `sites.outcomes`. Empty if it went well.
    problem = models.CharField(max_length=30, blank=True)
    detail = models.TextField(blank=True)
    # When it was first found to be missing.
    missing_since = models.DateTimeField(null=True)
    # Of the text that is kept: its digest, its `likeness`, and what a conditional request sends.
    digest = models.CharField(max_length=64, blank=True)
    likeness = models.CharField(max_length=64, blank=True)
    validators = OrderedJSONField(default=dict)
    # The keys of the documents that it links or redirects to.
    documents = OrderedJSONField(default=list)
    # A changed text, which takes the place of the kept one when the crawl ends well.
    staged = OrderedJSONField(null=True)
    # These mean nothing while that is null.
    staged_digest = models.CharField(max_length=64, blank=True)
    staged_likeness = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "key"], name="site_page_once")]
        indexes = [
            models.Index(fields=["site", "rank", "id"], name="site_page_queue"),
            models.Index(fields=["site", "pattern"], name="site_page_pattern"),
            models.Index(fields=["site", "digest"], name="site_page_digest"),
        ]

    @property
    def member_key(self) -> str:
        """The `Member.key` of its editions."""
        return digest(f"page {self.pk}")

    @property
    def error_message(self) -> str:
        return outcomes.explain(self.problem, self.detail) if self.problem else ""
