"""The limits of a link, and of an API key."""

from datetime import timedelta

from django.db.models import BigIntegerField, Case, F, When
from django.utils import timezone
from django.utils.translation import gettext as _

from builder.accounts import throttle
from builder.accounts.models import ApiKey
from builder.gpts.models import Link, Spend
from runs.engine.models import Run

# Held for a reply until its real size is known.
REPLY_TOKENS = 500
# Anyone can drop a cookie, so an address has a limit too: that of this many visitors.
VISITORS_PER_ADDRESS = 10


class Limited(Exception):
    """Its message is written for the visitor."""


def admit(link: Link, visitor: str, address: str) -> None:
    """Call it in the transaction that queues the run."""
    _check_budget(link)
    check_room(link)
    rate, minute = link.messages_per_minute, timedelta(minutes=1)
    if not (
        throttle.allow(f"link {link.pk} {visitor}", rate, minute)
        and throttle.allow(f"link {link.pk} {address}", rate * VISITORS_PER_ADDRESS, minute)
    ):
        raise Limited(_("You are sending messages very quickly. Please try again in a minute."))


def check_room(link: Link) -> None:
    working = Run.objects.filter(status__in=Run.WORKING, conversation__link=link)
    if working.count() >= link.runs_at_once:
        raise Limited(_("This GPT is busy with other people. Please try again in a moment."))


def reserve(link_id: int, tokens: int) -> int:
    """Charges an estimate before a model call. Returns what `settle` needs."""
    link = Link.objects.open().select_for_update().filter(pk=link_id).first()
    if not link:
        raise Limited(_("This link has been turned off."))
    _check_budget(link)
    spend = link.spends.get_or_create(day=timezone.now().date())[0]
    settle(spend.pk, tokens)
    return spend.pk


def settle(spend_id: int, difference: int) -> None:
    Spend.objects.filter(pk=spend_id).update(tokens=F("tokens") + difference)


def check_key(key_id: int | None) -> None:
    if (key := ApiKey.objects.filter(pk=key_id).first() if key_id else None) and key.is_spent:
        raise Limited("This key has used its tokens for today (UTC).")


def charge_key(key_id: int | None, tokens: int) -> None:
    if key_id:
        today = timezone.now().date()
        spent = Case(
            When(spent_on=today, then=F("spent")), default=0, output_field=BigIntegerField()
        )
        ApiKey.objects.filter(pk=key_id).update(spent=spent + tokens, spent_on=today)


def _check_budget(link: Link) -> None:
    if link.spent_today >= link.daily_tokens:
        raise Limited(_("Sorry, this GPT has reached its limit for today. Please try tomorrow."))
