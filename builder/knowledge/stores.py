"""Vector stores: sets of documents that the API names, and that several GPTs can share."""

from collections.abc import Collection
from datetime import datetime, timedelta

from celery import shared_task
from django.db import models
from django.db.models import Case, F, Q, Value, When
from django.utils import timezone

from builder.accounts.models import MadeByKey, User
from builder.knowledge.filters import Filter
from builder.knowledge.models import Document, Index
from builder.lib import jobs
from builder.lib.fields import OrderedJSONField
from builder.lib.ids import id_field


class Store(MadeByKey):
    id = id_field("vs_")
    owner = models.ForeignKey(User, models.CASCADE)
    name = models.TextField(blank=True)
    description = models.TextField(blank=True)
    metadata = OrderedJSONField(default=dict)
    idle_days = models.PositiveSmallIntegerField(null=True)
    used_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def expires_at(self) -> datetime | None:
        return self.used_at + timedelta(self.idle_days) if self.idle_days else None

    @property
    def expired(self) -> bool:
        return bool(self.expires_at and self.expires_at < timezone.now())


class Batch(models.Model):
    id = id_field("vsfb_")
    store = models.ForeignKey(Store, models.CASCADE, related_name="batches")
    cancelled = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)


class Members(models.QuerySet["Member"]):
    def with_status(self) -> "Members":
        """A file is complete once it has its vectors, unless none can be made."""
        index, busy = Index.get(), Q(document__content__due_at__isnull=False)
        if index.source != Index.Source.NONE and not index.failed:
            busy |= Q(document__content__vector_count__lt=F("document__content__passage_count"))
        status = Case(
            When(cancelled=True, then=Value("cancelled")),
            When(document__content__status="failed", then=Value("failed")),
            When(busy, then=Value("in_progress")),
            default=Value("completed"),
        )
        return self.annotate(status=status)


class Member(models.Model):
    store = models.ForeignKey(Store, models.CASCADE, related_name="members")
    document = models.ForeignKey(Document, models.CASCADE)
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, related_name="members")
    attributes = OrderedJSONField(default=dict)
    cancelled = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects = Members.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["store", "document"], name="member_once")]


def documents_in(
    ids: Collection[str], owners: Collection[int | None], only: Filter | None = None
) -> list[str]:
    """This counts as a use of the stores."""
    if not ids:
        return []
    live = [s for s in Store.objects.filter(pk__in=ids, owner__in=owners) if not s.expired]
    if stale := [s.pk for s in live if s.used_at < timezone.now() - timedelta(minutes=1)]:
        jobs.send(note_use, *stale)
    members = Member.objects.filter(store__in=live, cancelled=False)
    if not only:
        return list(members.values_list("document", flat=True))
    return [pk for pk, given in members.values_list("document", "attributes") if only.holds(given)]


@shared_task
def note_use(*ids: str) -> None:
    """Puts off the stores' expiry. It is a task so that a search never waits for a writer."""
    Store.objects.filter(pk__in=ids).update(used_at=timezone.now())
