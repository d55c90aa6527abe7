"""Rate limits, counted in the database so that they hold across processes and restarts."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from builder.accounts.models import Tally, digest


def allow(key: str, limit: int, window: timedelta) -> bool:
    """Counts one event, unless `limit` of them have been counted in the current window."""
    now = timezone.now()
    with transaction.atomic():
        Tally.objects.filter(ends_at__lte=now).delete()
        Tally.objects.get_or_create(key=digest(key), defaults={"ends_at": now + window})
        tally = Tally.objects.filter(key=digest(key), count__lt=limit)
        return bool(tally.update(count=F("count") + 1))


def take_back(key: str) -> None:
    Tally.objects.filter(key=digest(key), count__gt=0).update(count=F("count") - 1)
