"""Rate limits, counted in the database so that they hold across processes and restarts."""

from datetime import timedelta

from django.db.models import F

from builder.accounts import queries
from builder.accounts.models import Tally, digest


def allow(key: str, limit: int, window: timedelta) -> bool:
    """Counts one event, unless `limit` of them have been counted in the current window."""
    return limit > 0 and queries.count_unless_full(digest(key), limit, window)


def refund(key: str) -> None:
    """Undoes the count of one event, such as a try at signing in that was right."""
    Tally.objects.filter(key=digest(key), count__gt=0).update(count=F("count") - 1)
