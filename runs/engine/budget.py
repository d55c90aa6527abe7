"""The limits of a link, of an API key and of a user.

They are counted in the database, so they hold across processes.
"""

from dataclasses import asdict, dataclass
from datetime import date, timedelta

from django.utils.functional import Promise
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from builder.accounts import throttle
from builder.accounts.models import ApiKey
from builder.accounts.queries import active_user, daily_tokens_of_key
from builder.gpts.models import Link
from builder.gpts.queries import open_link
from builder.ledger.models import Entry, Payer
from builder.ledger.queries import post_entry, spent_and_held
from builder.lib import database
from runs.engine import queries
from runs.engine.errors import LimitExceeded
from runs.engine.models import Actor, Conversation, Run

# Anyone can drop a cookie, so an address has a limit too: that of this many visitors.
VISITORS_PER_ADDRESS = 10

LINK_SPENT = gettext_lazy("Sorry, this GPT has reached its limit for today. Please try tomorrow.")
USER_SPENT = gettext_lazy("You have used your tokens for today (UTC). An admin can give you more.")
KEY_SPENT = "This key has used its tokens for today (UTC)."


@dataclass(frozen=True)
class Budget:
    """One daily budget of tokens, as it stands now."""

    limit: int
    spent: int
    # Set aside for calls in flight.
    held: int
    # What the asker is told when it is spent.
    refusal: str

    @property
    def free(self) -> int:
        return self.limit - self.spent - self.held


@dataclass(frozen=True)
class ChargedTo:
    """The fields of a ledger row that say whose run it is for."""

    user_id: int | None
    link_id: int | None
    key_id: int | None
    gpt_id: str
    channel: str


def charged_to(run: Run) -> ChargedTo:
    conversation = run.conversation
    return ChargedTo(
        # A link's owner pays for its visitors.
        user_id=conversation.user_id or run.owner_id,
        link_id=conversation.link_id,
        key_id=run.key_id,
        gpt_id=run.gpt_id or "",
        channel=conversation.kind,
    )


def admit(link: Link, actor: Actor) -> None:
    """Raises LimitExceeded unless the link can take a message. Call it in the run's transaction."""
    check_runs_at_once(link)
    if link.spent_today >= link.daily_tokens:
        raise LimitExceeded(LINK_SPENT)
    minute = timedelta(minutes=1)
    per_visitor = link.messages_per_minute
    per_address = per_visitor * VISITORS_PER_ADDRESS
    if not (
        throttle.allow(f"link {link.pk} {actor.visitor}", per_visitor, minute)
        and throttle.allow(f"link {link.pk} {actor.address}", per_address, minute)
    ):
        raise LimitExceeded(
            _("You are sending messages very quickly. Please try again in a minute.")
        )


def check_runs_at_once(link: Link) -> None:
    """Raises LimitExceeded if the link is full. It locks the link until the transaction ends."""
    database.lock_for_transaction(f"link {link.pk}")
    if queries.count_working_runs(link.pk) >= link.runs_at_once:
        raise LimitExceeded(_("This GPT is busy with other people. Please try again in a moment."))


def check_key(key: ApiKey) -> None:
    """Raises LimitExceeded if the key, or its user, has no tokens left today."""
    if key.is_over_budget:
        raise LimitExceeded(KEY_SPENT)
    if key.user.is_over_budget:
        raise LimitExceeded(USER_SPENT)


def post_event(run: Run, event: Entry.Event) -> None:
    """Enters a new chat or a failed answer in the ledger, for Insights to count."""
    if run.conversation.kind == Conversation.Kind.CHAT:
        post_entry(Entry(event=event, **asdict(charged_to(run))))


def lock_budgets(run: Run, day: date) -> list[Budget]:
    """The budgets that a run draws on, locked until the transaction ends.

    Raises LimitExceeded if its link or its account has been switched off.
    """
    payers = charged_to(run)
    link = None
    if payers.link_id:
        link = open_link(payers.link_id)
        if not link:
            raise LimitExceeded(_("This link has been turned off."))
    user = active_user(payers.user_id)
    if not user:
        raise LimitExceeded(_("This account is switched off."))
    budgets = []
    if link:
        budgets.append(_lock("link_id", link.pk, day, link.daily_tokens, LINK_SPENT))
    if payers.key_id:
        key_limit = daily_tokens_of_key(payers.key_id)
        if key_limit is not None:
            budgets.append(_lock("key_id", payers.key_id, day, key_limit, KEY_SPENT))
    if user.daily_tokens is not None:
        refusal = LINK_SPENT if link else USER_SPENT
        budgets.append(_lock("user_id", user.pk, day, user.daily_tokens, refusal))
    return budgets


def _lock(payer: Payer, payer_id: int, day: date, limit: int, refusal: Promise | str) -> Budget:
    database.lock_for_transaction(f"budget {payer} {payer_id}")
    spent, held = spent_and_held(payer, payer_id, day)
    return Budget(limit=limit, spent=spent, held=held, refusal=str(refusal))
