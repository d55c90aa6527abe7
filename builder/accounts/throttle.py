"""Rate limits, counted in the database so that they hold across processes and restarts."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from builder.accounts.models import Tally, digest
from builder.lib import sql

COUNT = """
INSERT INTO accounts_tally AS tally (key, count, ends_at) VALUES (%s, 1, %s)
ON CONFLICT (key) DO UPDATE SET
    count = CASE WHEN tally.ends_at <= %s THEN 1 ELSE tally.count + 1 END,
    ends_at = CASE WHEN tally.ends_at <= %s THEN excluded.ends_at ELSE tally.ends_at END
WHERE tally.ends_at <= %s OR tally.count < %s
RETURNING 1"""


def allow(key: str, limit: int, window: timedelta) -> bool:
    """Counts one event, unless `limit` of them have been counted in the current window."""
    now = timezone.now()
    return limit > 0 and bool(sql.run(COUNT, digest(key), now + window, now, now, now, limit))


def take_back(key: str) -> None:
    Tally.objects.filter(key=digest(key), count__gt=0).update(count=F("count") - 1)
