import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar

from django.contrib.auth.models import AbstractUser, UserManager
from django.contrib.auth.tokens import default_token_generator
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from builder import database
from builder.accounts import vault
from builder.ids import id_field

INVITATION_LIFE = timedelta(days=7)


def digest(token: str) -> str:
    # These tokens are long and random, so they need no salt and no slow hash.
    return hashlib.sha256(token.encode()).hexdigest()


class Users(UserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)

    def named(self, username: str) -> "User":
        """The user with this name; a new one has no password until it is reset."""
        username = User.normalize_username(username)
        User._meta.get_field("username").clean(username, None)
        with transaction.atomic():
            database.hold("users")
            return self.filter(username__iexact=username).first() or self.create_user(username)


class User(AbstractUser):
    """A person with an account. `is_staff` marks an admin."""

    daily_tokens = models.PositiveIntegerField(null=True, blank=True)

    objects: ClassVar[Users] = Users()

    @property
    def is_spent(self) -> bool:
        if self.daily_tokens is None:
            return False
        today = self.usage.filter(day=timezone.now().date()).first()
        return (today.tokens if today else 0) >= self.daily_tokens

    def password_reset_path(self) -> str:
        uid = urlsafe_base64_encode(str(self.pk).encode())
        return reverse("reset_password", args=[uid, default_token_generator.make_token(self)])


class Usage(models.Model):
    """A user's tokens on one UTC day, with those of their links' visitors."""

    user = models.ForeignKey(User, models.CASCADE, related_name="usage")
    day = models.DateField()
    tokens = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "day"], name="usage_once")]


@dataclass(frozen=True)
class Person:
    """An account, or the digest of a visitor's cookie."""

    user_id: int | None = None
    visitor: str = ""

    @property
    def fields(self) -> dict[str, Any]:
        return {"user_id": self.user_id, "visitor": self.visitor}


class Personal(models.Model):
    """A row that is one `Person`'s alone."""

    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    visitor = models.CharField(max_length=64, blank=True, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Invitations(models.Manager["Invitation"]):
    def issue(self, by: User | None, admin: bool) -> str:
        token = secrets.token_urlsafe(24)
        self.create(digest=digest(token), by=by, admin=admin)
        return token

    def for_first_admin(self) -> str:
        self.filter(by=None).delete()
        return self.issue(None, admin=True)

    def open(self) -> models.QuerySet["Invitation"]:
        return self.filter(created_at__gt=timezone.now() - INVITATION_LIFE)


class Invitation(models.Model):
    digest = models.CharField(max_length=64, unique=True)
    by = models.ForeignKey(User, models.CASCADE, null=True)
    admin = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects = Invitations()


class ApiKeys(models.Manager["ApiKey"]):
    def issue(self, user: User, **limits: Any) -> str:
        key = "sk-gs-" + secrets.token_hex(24)
        self.create(user=user, digest=digest(key), ending=key[-4:], **limits)
        return key


class ApiKey(models.Model):
    user = models.ForeignKey(User, models.CASCADE)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)
    name = models.CharField(max_length=100, blank=True)
    # The id of the one GPT that it may use. It stays when that GPT goes, and then opens nothing.
    gpt = models.CharField(max_length=40, blank=True)
    daily_tokens = models.PositiveIntegerField(null=True, blank=True)
    spent = models.BigIntegerField(default=0)
    spent_on = models.DateField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = ApiKeys()

    @property
    def spent_today(self) -> int:
        return self.spent if self.spent_on == timezone.now().date() else 0

    @property
    def is_spent(self) -> bool:
        return self.daily_tokens is not None and self.spent_today >= self.daily_tokens


class Made(models.Model):
    """A row that a key can make. A key for one GPT sees only those that it made."""

    made_by = models.BigIntegerField(null=True)

    class Meta:
        abstract = True


class Secret(models.Model):
    """A credential of a function. It is only ever sent to the origin that it was entered for."""

    id = id_field("secret_")
    owner = models.ForeignKey(User, models.CASCADE)
    origin = models.CharField(max_length=300)
    sealed = models.TextField()

    def reveal(self) -> str:
        return vault.unseal(self.sealed)


class Tally(models.Model):
    """How often something has happened in the window that ends at `ends_at`."""

    key = models.CharField(primary_key=True, max_length=64)
    count = models.PositiveIntegerField(default=0)
    ends_at = models.DateTimeField(db_index=True)
