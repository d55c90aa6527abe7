"""The queries about accounts that every message needs."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from builder.accounts.models import ApiKey, User, digest
from builder.lib import sql
from builder.lib.prepared import prepared

# The ORM cannot make an upsert depend on the row that it meets.
COUNT_UNLESS_FULL = """
INSERT INTO accounts_tally AS tally (key, count, ends_at) VALUES (%s, 1, %s)
ON CONFLICT (key) DO UPDATE SET
    count = CASE WHEN tally.ends_at <= %s THEN 1 ELSE tally.count + 1 END,
    ends_at = CASE WHEN tally.ends_at <= %s THEN excluded.ends_at ELSE tally.ends_at END
WHERE tally.ends_at <= %s OR tally.count < %s
RETURNING 1"""


def count_unless_full(key: str, limit: int, window: timedelta) -> bool:
    """Adds one to a `Tally` that is below `limit` or whose window has ended, and says if it did."""
    now = timezone.now()
    ends_at = now + window
    # `now` fills each of the statement's three tests of whether the window has ended.
    return bool(sql.run(COUNT_UNLESS_FULL, key, ends_at, now, now, now, limit))


@prepared
def _active_user(pk: int) -> QuerySet[User]:
    return User.objects.filter(pk=pk, is_active=True)


def active_user(pk: int | None) -> User | None:
    """The user with this id, unless the account is switched off."""
    return _active_user.first(pk)


@prepared
def _key_with_digest(key_digest: str) -> QuerySet[ApiKey]:
    return ApiKey.objects.filter(digest=key_digest)


def active_key(token: str) -> ApiKey | None:
    """The API key with this token, with its user, unless that account is switched off."""
    key = _key_with_digest.first(digest(token))
    if not key:
        return None
    user = active_user(key.user_id)
    if not user:
        return None
    key.user = user
    return key


@prepared
def _key_limit(pk: int) -> QuerySet[ApiKey, tuple[int | None]]:
    return ApiKey.objects.filter(pk=pk).values_list("daily_tokens")


def daily_tokens_of_key(pk: int) -> int | None:
    """The key's daily budget. None if it has none, or has been revoked."""
    row = _key_limit.first(pk)
    if not row:
        return None
    (daily_tokens,) = row
    return daily_tokens
