"""Collections: sets of documents that change, and that GPTs share. The API's vector stores."""

from datetime import datetime, timedelta

from django.db import models
from django.db.models import Case, F, Q, Value, When
from django.utils import timezone
from django.utils.translation import gettext as _

from builder.accounts.models import MadeByKey, User
from builder.knowledge.models.documents import Document
from builder.knowledge.models.index import Index
from builder.knowledge.models.rereadings import Rereading
from builder.lib.fields import OrderedJSONField
from builder.lib.ids import id_field


class Collections(models.QuerySet["Collection"]):
    def editable_by(self, user: User | int) -> "Collections":
        """The collections whose files and sites this person may change."""
        shared = CollectionShare.objects.filter(user=user, can_edit=True).values("collection")
        of_gpts = Collection.objects.filter(gpt__shares__user=user, gpt__shares__can_edit=True)
        return self.filter(Q(owner=user) | Q(pk__in=shared) | Q(pk__in=of_gpts.values("pk")))

    def usable_by(self, user: User | int) -> "Collections":
        """The collections that this person may read, search and attach to a GPT."""
        shared = CollectionShare.objects.filter(user=user).values("collection")
        editable = Collection.objects.editable_by(user).values("pk")
        return self.filter(Q(everyone=True) | Q(pk__in=shared) | Q(pk__in=editable))


class Collection(MadeByKey):
    """A live set of documents. With `idle_days`, it expires once unused for that long."""

    id = id_field("vs_")
    owner = models.ForeignKey(User, models.CASCADE)
    name = models.TextField(blank=True)
    description = models.TextField(blank=True)
    # Whether everyone who is signed in may use it.
    everyone = models.BooleanField(default=False)
    # Whether other people's GPTs may answer from it to anyone at all, as by a link.
    allows_links = models.BooleanField(default=False)
    # The GPT for whose site it was made, if it was. That GPT's editors may edit it.
    gpt = models.ForeignKey("gpts.GPT", models.SET_NULL, null=True, related_name="own_collections")
    metadata = OrderedJSONField(default=dict)
    idle_days = models.PositiveSmallIntegerField(null=True)
    used_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    objects = Collections.as_manager()

    @property
    def title(self) -> str:
        """Its name, which the API lets be empty."""
        return self.name or _("Untitled collection")

    @property
    def serves_one_site(self) -> bool:
        """Whether it was made for a GPT's site, and has since been neither shared nor added to."""
        if not self.gpt_id or self.everyone or self.shares.exists():
            return False
        return self.sites.count() <= 1 and not self.members.filter(page=None).exists()

    @property
    def expires_at(self) -> datetime | None:
        if not self.idle_days:
            return None
        return self.used_at + timedelta(days=self.idle_days)

    @property
    def expired(self) -> bool:
        return bool(self.expires_at and self.expires_at < timezone.now())

    def set_role(self, user: User, role: str) -> None:
        """Lets a person "edit" it, or with any other role use it. No role takes both away."""
        if role and user != self.owner:
            self.shares.update_or_create(user=user, defaults={"can_edit": role == "edit"})
        else:
            self.shares.filter(user=user).delete()


class CollectionShare(models.Model):
    """One person's right to use a collection that someone else owns, and perhaps to edit it."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="shares")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    can_edit = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["collection", "user"], name="collection_share_once")
        ]


class Batch(models.Model):
    """Files that were added to a collection in one request of the API."""

    id = id_field("vsfb_")
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="batches")
    cancelled = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)


class Members(models.QuerySet["Member"]):
    def with_status(self) -> "Members":
        """Adds each member's `status`. It is complete once no pictures or vectors are awaited."""
        index = Index.get()
        busy = Q(document__content__due_at__isnull=False)
        busy |= Q(document__content__in=Rereading.objects.awaited().values("content"))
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
    """A document in a collection, with the attributes that a search can filter by."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="members")
    document = models.ForeignKey(Document, models.CASCADE)
    # A digest of its path or its page, which its editions share. A file of the API has none, and a
    # copy of one has the original's id.
    key = models.CharField(max_length=64, blank=True, default="", db_index=True)
    # The page of a site that it was read from, if it was.
    page = models.ForeignKey(
        "knowledge.SitePage", models.CASCADE, null=True, related_name="members"
    )
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, related_name="members")
    attributes = OrderedJSONField(default=dict)
    cancelled = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects = Members.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["collection", "document"], name="member_once")
        ]
