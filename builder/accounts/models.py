"""Accounts, invitations and API keys, and the `Asker` that stands for whoever is asking."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar

from django.contrib.auth.models import AbstractUser, UserManager
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import models, transaction
from django.db.models import Exists, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from builder.accounts import vault
from builder.ledger.queries import spent_today
from builder.lib import database
from builder.lib.ids import id_field

INVITATION_LIFE = timedelta(days=7)


def digest(token: str) -> str:
    """The hash that is stored in place of a token."""
    # These tokens are long and random, so they need no salt and no slow hash.
    return hashlib.sha256(token.encode()).hexdigest()


class Users(UserManager["User"]):
    """Finds users by name, in any case."""

    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)

    def active_admins(self) -> models.QuerySet["User"]:
        return self.filter(is_staff=True, is_active=True)

    def named(self, username: str) -> "User":
        """The user with this name; a new one has no password until it is reset."""
        username = User.normalize_username(username)
        User._meta.get_field("username").clean(username, None)
        with transaction.atomic():
            database.lock_for_transaction("users")
            return self.filter(username__iexact=username).first() or self.create_user(username)


class User(AbstractUser):
    """A person with an account. `is_staff` marks an admin."""

    daily_tokens = models.PositiveIntegerField(null=True, blank=True)

    objects: ClassVar[Users] = Users()

    @property
    def is_over_budget(self) -> bool:
        """Whether this person has used up today's budget of tokens."""
        limit = self.daily_tokens
        return limit is not None and spent_today("user_id", self.pk) >= limit

    def password_reset_path(self) -> str:
        uid = urlsafe_base64_encode(str(self.pk).encode())
        return reverse("reset_password", args=[uid, ResetTokens().make_token(self)])


class ResetTokens(PasswordResetTokenGenerator):
    """The tokens of reset links. Admins make them for others, so all end when the admins change."""

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        admins = sorted(User.objects.active_admins().values_list("pk", flat=True))
        return f"{super()._make_hash_value(user, timestamp)} {admins}"


@dataclass(frozen=True)
class Asker:
    """Who is asking. Memories, sign-ins and "Always allow" each belong to exactly one.

    It is a person with an account, a visitor, a key, or an end user whom a key has named. A builder
    who previews a GPT as a visitor is an asker apart from their own account.
    """

    # The person's account, or that of the key's owner.
    user_id: int | None = None
    # The digest of a visitor's cookie, or the mark of a builder who poses as a visitor.
    visitor: str = ""
    api_key_id: int | None = None
    # The digest of the name that the key gave.
    end_user: str = ""

    @classmethod
    def using(cls, key: "ApiKey", end_user: str = "") -> "Asker":
        """The asker behind a request with this API key.

        A key for every GPT that names no end user is its owner. Any other is an asker of its own.
        """
        if end_user:
            return cls(key.user_id, api_key_id=key.pk, end_user=end_user)
        if key.gpt:
            return cls(key.user_id, api_key_id=key.pk)
        return cls(key.user_id)

    @property
    def person_id(self) -> int | None:
        """The account whose rights the asker has, if any."""
        if self.api_key_id or self.visitor:
            return None
        return self.user_id

    @property
    def fields(self) -> dict[str, Any]:
        """The fields of an `AskerOwned` row that is this asker's."""
        return {
            "user_id": self.user_id,
            "visitor": self.visitor,
            "api_key_id": self.api_key_id,
            "end_user": self.end_user,
        }


class AskerOwned(models.Model):
    """A row that is one `Asker`'s alone."""

    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    visitor = models.CharField(max_length=64, blank=True, db_index=True)
    api_key = models.ForeignKey("accounts.ApiKey", models.CASCADE, null=True, related_name="+")
    end_user = models.CharField(max_length=64, blank=True, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Invitations(models.Manager["Invitation"]):
    def issue(self, by: User | None, admin: bool) -> str:
        """Makes an invitation and returns its token, which is not stored."""
        token = secrets.token_urlsafe(24)
        self.create(digest=digest(token), by=by, admin=admin)
        return token

    def for_first_admin(self) -> str:
        """Makes the invitation that `serve` prints while there is no admin. Earlier ones end."""
        self.filter(by=None).delete()
        return self.issue(None, admin=True)

    def open(self) -> models.QuerySet["Invitation"]:
        """The invitations that are recent, and whose maker could still make them."""
        admins = User.objects.active_admins()
        allowed = Q(by__in=admins) | (Q(by=None) & ~Exists(admins))
        return self.filter(allowed, created_at__gt=timezone.now() - INVITATION_LIFE)


class Invitation(models.Model):
    """A link that lets one person make an account. `by` is null in the first admin's."""

    digest = models.CharField(max_length=64, unique=True)
    by = models.ForeignKey(User, models.CASCADE, null=True)
    admin = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects = Invitations()


class ApiKeys(models.Manager["ApiKey"]):
    def issue(self, user: User, **limits: Any) -> str:
        """Makes a key and returns it. Only its digest and its last characters are stored."""
        key = "sk-gs-" + secrets.token_hex(24)
        self.create(user=user, digest=digest(key), ending=key[-4:], **limits)
        return key


class ApiKey(models.Model):
    """A key for the API, which may be limited to one GPT and to a daily budget."""

    user = models.ForeignKey(User, models.CASCADE)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)
    name = models.CharField(max_length=100, blank=True)
    # The id of the one GPT that it may use. It stays when that GPT goes, and then opens nothing.
    gpt = models.CharField(max_length=40, blank=True)
    daily_tokens = models.PositiveIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = ApiKeys()

    @property
    def spent_today(self) -> int:
        return spent_today("key_id", self.pk)

    @property
    def is_over_budget(self) -> bool:
        """Whether this key has used up today's budget of tokens."""
        return self.daily_tokens is not None and self.spent_today >= self.daily_tokens


class MadeByKey(models.Model):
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
