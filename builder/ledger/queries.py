"""Reading and writing the ledger, on the path that every message takes."""

from collections.abc import Mapping
from datetime import date
from functools import partial
from typing import Any, get_args

from django.db import transaction
from django.db.models import QuerySet, Sum, Value
from django.utils import timezone

from builder.ledger.models import Entry, Hold, Payer, Total, today
from builder.lib import sql
from builder.lib.prepared import prepared


def post_entry(entry: Entry) -> None:
    """Adds an entry to the ledger and to its payers' totals. Call it in a transaction."""
    sql.insert(entry)
    tokens = entry.prompt_tokens + entry.completion_tokens
    for payer in get_args(Payer):
        payer_id = getattr(entry, payer)
        if tokens and payer_id:
            total = Total(payer=payer, payer_id=payer_id, day=entry.day, tokens=tokens)
            sql.insert_or_add(total, "tokens", unique=["payer", "payer_id", "day"])


def place_hold(hold: Hold) -> None:
    sql.insert(hold)


def update_hold(hold: Hold, changes: Mapping[str, Any]) -> None:
    """Changes a hold, unless it has been taken for abandoned and settled."""
    if sql.update(Hold, changes, id=hold.pk):
        for name, value in changes.items():
            setattr(hold, name, value)


def settle_hold(hold: Hold, prompt_tokens: int, completion_tokens: int) -> None:
    """Replaces a hold with an entry for what was used. Call it in a transaction."""
    if not sql.delete(hold):
        # It was taken for abandoned, and its tokens so far are charged already.
        prompt_tokens = max(prompt_tokens - hold.prompt_tokens, 0)
        completion_tokens = max(completion_tokens - hold.completion_tokens, 0)
    if prompt_tokens or completion_tokens:
        post_entry(hold.entry(prompt_tokens, completion_tokens))


def settle_abandoned_holds() -> None:
    """Charges the holds whose worker has stopped renewing them."""
    expired = Hold.objects.filter(expires_at__lt=timezone.now())
    for pk in expired.values_list("pk", flat=True):
        with transaction.atomic():
            hold = expired.select_for_update().filter(pk=pk).first()
            if hold:
                settle_hold(hold, hold.prompt_tokens, hold.completion_tokens)


def _spent_and_held(payer: Payer, payer_id: int, day: date) -> QuerySet[Total, Any]:
    # One statement, so that a hold that is being settled is seen once.
    totals = Total.objects.filter(payer=payer, payer_id=payer_id, day=day)
    holds = Hold.objects.filter(day=day, **{payer: payer_id})
    held = holds.values(payer).annotate(held=Sum("tokens"))
    return totals.values_list("tokens", Value(0)).union(
        held.values_list(Value(0), "held"), all=True
    )


_SPENT_AND_HELD = {payer: prepared(partial(_spent_and_held, payer)) for payer in get_args(Payer)}


def spent_and_held(payer: Payer, payer_id: int, day: date) -> tuple[int, int]:
    """The tokens that a payer has spent on a day, and those held for its calls in flight."""
    rows = _SPENT_AND_HELD[payer].all(payer_id, day)
    total_spent = sum(spent for spent, _held in rows)
    total_held = sum(held for _spent, held in rows)
    # PostgreSQL gives a sum as a Decimal.
    return int(total_spent), int(total_held)


def spent_today(payer: Payer, payer_id: int) -> int:
    spent, _held = spent_and_held(payer, payer_id, today())
    return spent
