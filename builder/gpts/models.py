"""GPTs, their published versions, and the shares and links through which others reach them."""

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

MAX_QUERY_WORDS = 10


class GPTs(models.QuerySet["GPT"]):
    def editable_by(self, user: User | int) -> "GPTs":
        """The GPTs that this person owns, or was given the right to edit."""
        shared = Share.objects.filter(user=user, can_edit=True).values("gpt")
        return self.filter(Q(owner=user) | Q(pk__in=shared))

    def usable_by(self, user_id: int) -> "GPTs":
        """The published GPTs that this person may chat with, without a link."""
        shared = Share.objects.filter(user=user_id).values("gpt")
        has_access = Q(owner=user_id) | Q(everyone=True) | Q(pk__in=shared)
        return self.filter(has_access, published__isnull=False)

    def with_document(self, document_id: str) -> "GPTs":
        """The GPTs whose drafts have this document among their knowledge."""
        return self.filter(draft__knowledge__icontains=document_id)

    def matching(self, query: str) -> "GPTs":
        """The GPTs that have each word in their published name, description or owner's name."""
        gpts = self
        for word in query.split()[:MAX_QUERY_WORDS]:
            gpts = gpts.filter(
                Q(published__frozen__name__icontains=word)
                | Q(published__frozen__description__icontains=word)
                | Q(owner__username__icontains=word)
            )
        return gpts


class GPT(models.Model):
    """An assistant that someone builds: a draft, and the versions that were published from it.

    The editor and its preview use the draft, and everyone else chats with a version. Change the
    draft only inside `editing`.
    """

    id = id_field("asst_")
    owner = models.ForeignKey(User, models.CASCADE)
    # The spec that is being edited, as `Spec.stored` writes it.
    draft = OrderedJSONField(default=dict)
    # The version that people chat with; none until the first is published.
    published = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    # Whether everyone who is signed in may use the GPT.
    everyone = models.BooleanField(default=False)
    # Fields that the Assistants API stores and returns as they came, such as metadata.
    extra = OrderedJSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(auto_now=True)

    objects = GPTs.as_manager()

    @cached_property
    def spec(self) -> Spec:
        """The draft, as a validated value."""
        return Spec.model_validate(self.draft)

    @property
    def has_unpublished_changes(self) -> bool:
        return self.published is None or self.published.spec != self.spec

    @property
    def has_checks_to_run(self) -> bool:
        """Whether the draft has checks, and changes that could be published as they are."""
        spec = self.spec
        if not spec.checks or not spec.name:
            return False
        return self.has_unpublished_changes and not spec.faults()

    def lock(self) -> None:
        """Reads the newest row, and keeps others from changing it until the transaction ends."""
        self.refresh_from_db(from_queryset=GPT.objects.select_for_update())
        self.spec = Spec.model_validate(self.draft)

    @contextmanager
    def editing(self) -> Iterator[Spec]:
        """Locks the row and yields the newest draft, to be changed in place. Then saves it."""
        with transaction.atomic():
            self.lock()
            spec = self.spec
            yield spec
            self.draft = spec.stored()
            self.save()

    def check_publishable(self) -> None:
        """Raises a ValidationError that says why the draft cannot be published as it is."""
        if not self.spec.name:
            raise ValidationError(_("Give your GPT a name first."))
        faults = self.spec.faults()
        if faults:
            raise ValidationError(faults)

    def publish(self) -> None:
        """Makes the draft the published version. Raises ValidationError if it is not ready."""
        with self.editing() as spec:
            self.check_publishable()
            self.freeze(spec)

    def freeze(self, spec: Spec) -> None:
        """Makes a spec the published version, unchecked. Call it while `editing`."""
        if not self.published or self.published.spec != spec:
            number = self.versions.count() + 1
            self.published = self.versions.create(number=number, frozen=spec.stored())

    def set_role(self, user: User, role: str) -> None:
        """Lets a person "edit" the GPT, or with any other role use it. No role takes both away."""
        if role and user != self.owner:
            self.shares.update_or_create(user=user, defaults={"can_edit": role == "edit"})
        else:
            self.shares.filter(user=user).delete()


class Version(models.Model):
    """A GPT's spec as it was published, so that editing the draft changes nobody's chat.

    A version never changes, except that a file which is deleted for good leaves it, and that it
    follows a model whose name is corrected.
    """

    gpt = models.ForeignKey(GPT, models.CASCADE, related_name="versions")
    # Counts from 1 within the GPT.
    number = models.PositiveIntegerField()
    # The spec, as `Spec.stored` writes it.
    frozen = OrderedJSONField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["gpt", "number"], name="version_once")]

    @cached_property
    def spec(self) -> Spec:
        return Spec.model_validate(self.frozen)


class Share(models.Model):
    """One person's right to use a GPT that someone else owns, and perhaps to edit it."""

    gpt = models.ForeignKey(GPT, models.CASCADE, related_name="shares")
    user = models.ForeignKey(User, models.CASCADE)
    can_edit = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["gpt", "user"], name="share_once")]


# A real token has no colon, so that of a stand-in opens nothing.
STAND_IN_PREFIX = "draft:"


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

    def stand_in(self, gpt: GPT) -> "Link":
        """An unsaved link for a preview. It takes the files that the newest open link takes."""
        newest = self.open().filter(gpt=gpt).order_by("pk").last()
        megabytes = newest.attach_megabytes if newest else 0
        return Link(gpt=gpt, token=STAND_IN_PREFIX + gpt.pk, attach_megabytes=megabytes)


class Link(models.Model):
    """A secret address at which anyone may chat with a GPT, within limits that its owner sets."""

    gpt = models.ForeignKey(GPT, models.CASCADE, related_name="links")
    # For its owner alone. Read it as `title`, as it may be empty.
    name = models.CharField(max_length=60, blank=True, default="")
    token = models.CharField(max_length=40, unique=True, default=link_token)
    daily_tokens = models.PositiveIntegerField(default=500_000)
    # For each visitor.
    messages_per_minute = models.PositiveIntegerField(default=10)
    # For all visitors together.
    runs_at_once = models.PositiveIntegerField(default=10)
    # For each visitor; 0 allows no attachments.
    attach_megabytes = models.PositiveIntegerField(default=0, blank=True)
    # In UTC. With none, the link does not expire.
    last_day = models.DateField(null=True, blank=True)
    # The version that the link is pinned to. With none, it follows the published version.
    version = models.ForeignKey(Version, models.SET_NULL, null=True, blank=True, related_name="+")
    # The sites that may embed the chat, with spaces between.
    origins = models.CharField(max_length=2000, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)

    objects = Links.as_manager()

    @property
    def title(self) -> str:
        """Its name, or else its number. Revoked links are kept, so a number never changes."""
        if self.name:
            return self.name
        number = Link.objects.filter(gpt=self.gpt_id, pk__lte=self.pk).count()
        return _("Link %(number)s") % {"number": number}

    @property
    def has_ended(self) -> bool:
        """Whether its last day has passed."""
        return self.last_day is not None and self.last_day < today()

    @property
    def path(self) -> str:
        return reverse("shared", args=[self.token])

    @property
    def spent_today(self) -> int:
        """The tokens that count against `daily_tokens`."""
        return spent_today("link_id", self.pk)
