"""The limits of a link, of an API key and of a user. They are counted in the database, so they
hold across processes."""

from datetime import date, timedelta

from django.db.models import BigIntegerField, Case, F, Q, When
from django.utils import timezone
from django.utils.translation import gettext as _

from builder.accounts import throttle
from builder.accounts.models import ApiKey, Usage, User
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
    check_room(link)
    _check_link(link)
    rate, minute = link.messages_per_minute, timedelta(minutes=1)
    if not (
        throttle.allow(f"link {link.pk} {visitor}", rate, minute)
        and throttle.allow(f"link {link.pk} {address}", rate * VISITORS_PER_ADDRESS, minute)
    ):
        raise Limited(_("You are sending messages very quickly. Please try again in a minute."))


def check_room(link: Link) -> None:
    """Call it in a transaction, which then holds the link."""
    Link.objects.select_for_update(no_key=True).filter(pk=link.pk).exists()
    working = Run.objects.filter(status__in=Run.WORKING, conversation__link=link)
    if working.count() >= link.runs_at_once:
        raise Limited(_("This GPT is busy with other people. Please try again in a moment."))


def check_key(key: ApiKey) -> None:
    if key.is_spent:
        raise Limited("This key has used its tokens for today (UTC).")


def check_user(user: User) -> None:
    if user.is_spent:
        raise Limited(_("You have used your tokens for today (UTC). An admin can give you more."))


def reserve(run: Run, tokens: int) -> date:
    """Charges an estimate before a call, in a transaction. Returns the day, for `charge`."""
    if link_id := run.conversation.link_id:
        link = Link.objects.open().select_for_update(no_key=True).filter(pk=link_id).first()
        if not link:
            raise Limited(_("This link has been turned off."))
        _check_link(link)
    limited = Q(daily_tokens__isnull=False)
    if run.key_id:
        for key in ApiKey.objects.select_for_update(no_key=True).filter(limited, pk=run.key_id):
            check_key(key)
    for user in User.objects.select_for_update(no_key=True).filter(limited, pk=_payer(run)):
        if link_id and user.is_spent:
            raise _sorry()
        check_user(user)
    charge(run, tokens, today := timezone.now().date())
    return today


def charge(run: Run, tokens: int, day: date) -> None:
    if link_id := run.conversation.link_id:
        _add(Spend, tokens, link_id=link_id, day=day)
    if run.key_id:
        spent = Case(When(spent_on=day, then=F("spent")), default=0, output_field=BigIntegerField())
        key = ApiKey.objects.filter(pk=run.key_id).exclude(spent_on__gt=day)
        key.update(spent=spent + tokens, spent_on=day)
    _add(Usage, tokens, user_id=_payer(run), day=day)


def _payer(run: Run) -> int:
    """The owner of a link pays for its visitors."""
    return run.conversation.user_id or run.owner_id


def _add(table: type[Spend] | type[Usage], tokens: int, **row: object) -> None:
    if not table.objects.filter(**row).update(tokens=F("tokens") + tokens):
        table.objects.bulk_create([table(**row)], ignore_conflicts=True)
        table.objects.filter(**row).update(tokens=F("tokens") + tokens)


def _check_link(link: Link) -> None:
    if link.spent_today >= link.daily_tokens:
        raise _sorry()


def _sorry() -> Limited:
    return Limited(_("Sorry, this GPT has reached its limit for today. Please try tomorrow."))
