import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import cached_property

from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from builder.accounts.models import User
from builder.gpts.spec import Spec
from builder.ledger.models import today
from builder.ledger.queries import spent_today
from builder.lib.fields import OrderedJSONField
from builder.lib.ids import id_field


class GPTs(models.QuerySet["GPT"]):
    def editable_by(self, user: User | int) -> "GPTs":
        return self.filter(
            Q(owner=user) | Q(pk__in=Share.objects.filter(user=user, can_edit=True).values("gpt"))
        )

    def usable_by(self, user_id: int) -> "GPTs":
        named = Q(pk__in=Share.objects.filter(user=user_id).values("gpt"))
        return self.filter(Q(owner=user_id) | Q(everyone=True) | named, published__isnull=False)


class GPT(models.Model):
    id = id_field("asst_")
    owner = models.ForeignKey(User, models.CASCADE)
    draft = OrderedJSONField(default=dict)
    # Counts saves of the editor's form, and names the tab that made the last one.
    revision = models.PositiveIntegerField(default=0)
    saved_by = models.CharField(max_length=40, blank=True)
    published = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    # Whether everyone who is signed in may use it.
    everyone = models.BooleanField(default=False)
    # What the API was given, and gives back.
    extra = OrderedJSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(auto_now=True)

    objects = GPTs.as_manager()

    @cached_property
    def spec(self) -> Spec:
        """The draft."""
        return Spec.model_validate(self.draft)

    @property
    def has_unpublished_changes(self) -> bool:
        return self.published is None or self.published.spec != self.spec

    @contextmanager
    def editing(self) -> Iterator[Spec]:
        """The newest draft, to be changed in place. Nobody else writes it meanwhile."""
        with transaction.atomic():
            self.refresh_from_db(from_queryset=GPT.objects.select_for_update())
            spec = self.__dict__["spec"] = Spec.model_validate(self.draft)
            yield spec
            self.draft = spec.stored()
            self.save()

    def outdate_forms(self) -> None:
        """For a change to a field of the editor's form that was not made in it."""
        self.revision, self.saved_by = self.revision + 1, ""

    def publish(self) -> None:
        with self.editing() as spec:
            if not spec.name:
                raise ValidationError(_("Give your GPT a name first."))
            if faults := spec.faults():
                raise ValidationError(faults)
            self.freeze(spec)

    def freeze(self, spec: Spec) -> None:
        """Makes this the published version. Call it while `editing`."""
        if not self.published or self.published.spec != spec:
            number = self.versions.count() + 1
            self.published = self.versions.create(number=number, frozen=spec.stored())


class Version(models.Model):
    gpt = models.ForeignKey(GPT, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    frozen = OrderedJSONField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["gpt", "number"], name="version_once")]

    @cached_property
    def spec(self) -> Spec:
        return Spec.model_validate(self.frozen)


class Share(models.Model):
    gpt = models.ForeignKey(GPT, models.CASCADE, related_name="shares")
    user = models.ForeignKey(User, models.CASCADE)
    can_edit = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["gpt", "user"], name="share_once")]


def link_token() -> str:
    return secrets.token_urlsafe(18)


class Links(models.QuerySet["Link"]):
    def open(self) -> "Links":
        """The links that answer today."""
        return self.open_on(today())

    def open_on(self, day: date) -> "Links":
        """The links that are not revoked, are not past their last day, and have an active owner."""
        in_time = Q(last_day=None) | Q(last_day__gte=day)
        return self.filter(in_time, revoked_at=None, gpt__owner__is_active=True)


class Link(models.Model):
    gpt = models.ForeignKey(GPT, models.CASCADE, related_name="links")
    token = models.CharField(max_length=40, unique=True, default=link_token)
    daily_tokens = models.PositiveIntegerField(default=500_000)
    messages_per_minute = models.PositiveIntegerField(default=10)
    runs_at_once = models.PositiveIntegerField(default=10)
    attach_megabytes = models.PositiveIntegerField(default=0, blank=True)
    last_day = models.DateField(null=True, blank=True)
    # With none, it follows the published version.
    version = models.ForeignKey(Version, models.SET_NULL, null=True, blank=True, related_name="+")
    # The sites that may embed it, with spaces between.
    origins = models.CharField(max_length=2000, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)

    objects = Links.as_manager()

    @property
    def path(self) -> str:
        return reverse("shared", args=[self.token])

    @property
    def spent_today(self) -> int:
        return spent_today("link_id", self.pk)
