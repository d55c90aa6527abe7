"""The limits of a link, of an API key and of a user. They are counted in the database, so they
hold across processes."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from builder.accounts import throttle
from builder.accounts.models import ApiKey
from builder.gpts.models import Link
from builder.ledger.models import Entry, Payer, spent_and_held
from builder.lib import database, sql
from runs.engine.models import Conversation, Run

# Anyone can drop a cookie, so an address has a limit too: that of this many visitors.
VISITORS_PER_ADDRESS = 10

SORRY = gettext_lazy("Sorry, this GPT has reached its limit for today. Please try tomorrow.")
USER_SPENT = gettext_lazy("You have used your tokens for today (UTC). An admin can give you more.")
KEY_SPENT = "This key has used its tokens for today (UTC)."

WORKING = """
SELECT count(*) FROM engine_run run WHERE status IN ('queued', 'running')
AND (SELECT link_id FROM engine_conversation WHERE id = run.conversation_id) = %s"""
USER_AND_KEY = """
SELECT is_active, daily_tokens, (SELECT daily_tokens FROM accounts_apikey WHERE id = %s)
FROM accounts_user WHERE id = %s"""


class LimitExceeded(Exception):
    """A limit was reached. The message is written for the visitor."""


@dataclass(frozen=True)
class Budget:
    """One daily budget, as it stands now."""

    limit: int
    spent: int
    # Set aside for calls in flight.
    held: int
    refusal: str

    @property
    def free(self) -> int:
        return self.limit - self.spent - self.held


def admit(link: Link, visitor: str, address: str) -> None:
    """Call it in the transaction that queues the run."""
    check_room(link)
    if link.spent_today >= link.daily_tokens:
        raise LimitExceeded(SORRY)
    rate, minute = link.messages_per_minute, timedelta(minutes=1)
    if not (
        throttle.allow(f"link {link.pk} {visitor}", rate, minute)
        and throttle.allow(f"link {link.pk} {address}", rate * VISITORS_PER_ADDRESS, minute)
    ):
        raise LimitExceeded(
            _("You are sending messages very quickly. Please try again in a minute.")
        )


def check_room(link: Link) -> None:
    """Call it in a transaction, which then holds the link."""
    database.hold(f"link {link.pk}")
    if sql.run(WORKING, link.pk)[0][0] >= link.runs_at_once:
        raise LimitExceeded(_("This GPT is busy with other people. Please try again in a moment."))


def check_key(key: ApiKey) -> None:
    if key.is_spent:
        raise LimitExceeded(KEY_SPENT)
    if key.user.is_spent:
        raise LimitExceeded(USER_SPENT)


def charged_to(run: Run) -> dict[str, Any]:
    """The fields of a ledger row that say whose run this is."""
    conversation = run.conversation
    return {
        "user_id": conversation.user_id or run.owner_id,
        "link_id": conversation.link_id,
        "key_id": run.key_id,
        "gpt_id": run.gpt_id or "",
        "channel": conversation.kind,
    }


def count(run: Run, event: Entry.Event) -> None:
    """Enters something that Insights shows of chats."""
    if run.conversation.kind == Conversation.Kind.CHAT:
        Entry(event=event, **charged_to(run)).post()


def budgets(run: Run, day: date) -> list[Budget]:
    """The budgets that a run draws on. Call it in a transaction, which then holds them."""
    whose = charged_to(run)
    limits: dict[Payer, tuple[int | None, object]] = {}
    if link_id := whose["link_id"]:
        if not (link := Link.objects.if_open(link_id)):
            raise LimitExceeded(_("This link has been turned off."))
        limits["link_id"] = link.daily_tokens, SORRY
    account = sql.run(USER_AND_KEY, whose["key_id"], whose["user_id"])
    is_active, of_user, of_key = account[0] if account else (False, None, None)
    if not is_active:
        raise LimitExceeded(_("This account is switched off."))
    limits["key_id"] = of_key, KEY_SPENT
    limits["user_id"] = of_user, SORRY if link_id else USER_SPENT
    found: list[Budget] = []
    for payer, (limit, refusal) in limits.items():
        if limit is not None:
            database.hold(f"budget {payer} {whose[payer]}")
            found.append(Budget(limit, *spent_and_held(payer, whose[payer], day), str(refusal)))
    return found
