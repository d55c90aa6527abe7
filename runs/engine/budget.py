"""The limits of a link, of an API key and of a user. They are counted in the database, so they
hold across processes."""

from datetime import date, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from builder import database, sql
from builder.accounts import throttle
from builder.accounts.models import ApiKey
from builder.gpts.models import Link
from runs.engine.models import Run

# Held for a reply until its real size is known.
REPLY_TOKENS = 500
# Anyone can drop a cookie, so an address has a limit too: that of this many visitors.
VISITORS_PER_ADDRESS = 10

SORRY = gettext_lazy("Sorry, this GPT has reached its limit for today. Please try tomorrow.")
USER_SPENT = gettext_lazy("You have used your tokens for today (UTC). An admin can give you more.")
KEY_SPENT = "This key has used its tokens for today (UTC)."

WORKING = """
SELECT count(*) FROM engine_run run WHERE status IN ('queued', 'running')
AND (SELECT link_id FROM engine_conversation WHERE id = run.conversation_id) = %s"""
# Each adds tokens, holds its row until the transaction ends, and gives the day's total.
SPEND = """
INSERT INTO {table} AS sum (tokens, day, {whose}) VALUES (%s, %s, %s)
ON CONFLICT ({whose}, day) DO UPDATE SET tokens = sum.tokens + excluded.tokens RETURNING tokens"""
SPEND_KEY = """
UPDATE accounts_apikey SET spent = %s + CASE WHEN spent_on = %s THEN spent ELSE 0 END, spent_on = %s
WHERE id = %s AND (spent_on IS NULL OR spent_on <= %s) RETURNING spent, daily_tokens"""


class Limited(Exception):
    """Its message is written for the visitor."""


def admit(link: Link, visitor: str, address: str) -> None:
    """Call it in the transaction that queues the run."""
    check_room(link)
    if link.spent_today >= link.daily_tokens:
        raise Limited(SORRY)
    rate, minute = link.messages_per_minute, timedelta(minutes=1)
    if not (
        throttle.allow(f"link {link.pk} {visitor}", rate, minute)
        and throttle.allow(f"link {link.pk} {address}", rate * VISITORS_PER_ADDRESS, minute)
    ):
        raise Limited(_("You are sending messages very quickly. Please try again in a minute."))


def check_room(link: Link) -> None:
    """Call it in a transaction, which then holds the link."""
    database.hold(f"link {link.pk}")
    if sql.run(WORKING, link.pk)[0][0] >= link.runs_at_once:
        raise Limited(_("This GPT is busy with other people. Please try again in a moment."))


def check_key(key: ApiKey) -> None:
    if key.is_spent:
        raise Limited(KEY_SPENT)
    if key.user.is_spent:
        raise Limited(USER_SPENT)


def reserve(run: Run, tokens: int) -> date:
    """Charges an estimate before a call, in a transaction that a refusal rolls back. Returns the
    day, for `charge`."""
    link_id, today = run.conversation.link_id, timezone.now().date()
    link = sql.first(Link, "id = %s", link_id) if link_id else None
    if link_id and not (link and link.is_open):
        raise Limited(_("This link has been turned off."))
    by_link, by_key, by_user = charge(run, tokens, today)
    if link and by_link - tokens >= link.daily_tokens:
        raise Limited(SORRY)
    if by_key and by_key[1] is not None and by_key[0] - tokens >= by_key[1]:
        raise Limited(KEY_SPENT)
    [(most,)] = sql.run("SELECT daily_tokens FROM accounts_user WHERE id = %s", _payer(run))
    if most is not None and by_user - tokens >= most:
        raise Limited(SORRY if link else USER_SPENT)
    return today


def charge(run: Run, tokens: int, day: date) -> tuple[int, tuple[int, ...], int]:
    """Returns the totals of the link, the key (with its limit) and the user."""
    link_id, key_id = run.conversation.link_id, run.key_id
    by_link = _add("gpts_spend", "link_id", tokens, day, link_id) if link_id else 0
    by_key = sql.run(SPEND_KEY, tokens, day, day, key_id, day) if key_id else []
    by_user = _add("accounts_usage", "user_id", tokens, day, _payer(run))
    return by_link, next(iter(by_key), ()), by_user


def _payer(run: Run) -> int:
    """The owner of a link pays for its visitors."""
    return run.conversation.user_id or run.owner_id


def _add(table: str, whose: str, *values: object) -> int:
    return int(sql.run(SPEND.format(table=table, whose=whose), *values)[0][0])
