"""Keeps each call within its budgets: reserves before it, counts during it, and settles after."""

import asyncio
import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from django.db import transaction
from django.utils import timezone

from builder.ledger.models import HOLD_LIFE, Hold, today
from builder.lib import database, sql
from builder.providers import client
from builder.providers.accumulator import StreamAccumulator
from builder.providers.types import Prompt, Usage
from runs.engine import budget
from runs.engine.budget import Budget, LimitExceeded
from runs.engine.models import Run

logger = logging.getLogger(__name__)

# Held for a reply, and again each time that it is used up. Hidden reasoning cannot be counted as
# it streams, and this is the room that OpenAI advises for reasoning and output together.
REPLY_TOKENS = 25_000
# The Responses API refuses a smaller limit.
MIN_REPLY_TOKENS = 16
RENEW_SECONDS = HOLD_LIFE.total_seconds() / 3


class BudgetHeld(Exception):
    """Calls in flight hold the rest of a budget. They may give some back, so it pays to wait."""


def pauses() -> Iterator[float]:
    """The seconds to wait after each `BudgetHeld`."""
    seconds = 0.05
    while True:
        yield seconds
        seconds = min(seconds * 1.5, 1)


class Meter:
    """The tokens of one call."""

    def __init__(self, run: Run, model: str, prompt_tokens: int, reply_tokens: int = 0) -> None:
        """Reserves for the prompt and for a reply of up to `reply_tokens`.

        Call it in a transaction. Raises Limited or Crowded.
        """
        self._run, day = run, today()
        wanted = prompt_tokens + min(reply_tokens, REPLY_TOKENS)
        granted, self._refusal = wanted, ""
        for each in budget.budgets(run, day):
            if (room := _room(each, prompt_tokens, wanted)) < granted:
                granted, self._refusal = room, each.refusal
        # All that the reply can have, where a budget is what bounds it.
        self._most_reply = granted - prompt_tokens if self._refusal else None
        self._hold = Hold(
            day=day,
            model=model,
            prompt_tokens=prompt_tokens,
            tokens=granted,
            expires_at=timezone.now() + HOLD_LIFE,
            **budget.charged_to(run),
        )
        sql.insert(self._hold)

    async def complete(
        self, endpoint: client.Endpoint, model: str, prompt: Prompt, into: StreamAccumulator
    ) -> None:
        """As `client.complete`, but raises Limited where a budget cuts the reply off."""
        into.limit, into.past_limit = self._hold.tokens, self._extend
        if self._most_reply is not None:
            prompt = replace(prompt, affordable=max(self._most_reply, MIN_REPLY_TOKENS))
        renewing = asyncio.create_task(self.keep_alive(into))
        try:
            await client.complete(endpoint, model, prompt, into)
        finally:
            renewing.cancel()
        if into.finish == "length" and prompt.affordable:
            usage = into.usage()
            if usage.estimated or usage.completion >= prompt.affordable:
                raise LimitExceeded(self._refusal)

    async def keep_alive(self, accumulator: StreamAccumulator | None = None) -> None:
        """Renews the hold until it is cancelled."""
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            used = accumulator.usage() if accumulator else None
            try:
                await database.in_thread(partial(self._renew, used))
            except database.OUTAGES as error:
                logger.warning("A hold could not be renewed: %s", error)

    @transaction.atomic(savepoint=False)
    def settle(self, usage: Usage) -> None:
        """Charges what was used, and gives back the rest."""
        self._hold.settle(usage.prompt, usage.completion)

    def _renew(self, usage: Usage | None) -> None:
        used = {}
        if usage:
            used = {"prompt_tokens": usage.prompt, "completion_tokens": usage.completion}
        changes = {"expires_at": timezone.now() + HOLD_LIFE, **used}
        if sql.update(Hold, changes, "id = %s", self._hold.pk):
            vars(self._hold).update(changes)

    async def _extend(self, counted: int) -> int:
        await database.in_thread(partial(self._hold_more, counted))
        return self._hold.tokens

    @transaction.atomic
    def _hold_more(self, counted: int) -> None:
        hold = self._hold
        needed = counted - hold.tokens
        more = needed + REPLY_TOKENS
        for each in budget.budgets(self._run, hold.day):
            if each.free < needed:
                raise LimitExceeded(each.refusal)
            more = min(more, each.free)
        hold.tokens += more
        sql.save(hold, "tokens")


def _room(of: Budget, prompt_tokens: int, wanted: int) -> int:
    """How many of the wanted tokens one budget can give."""
    if of.free >= wanted:
        return wanted
    if of.spent >= of.limit:
        raise LimitExceeded(of.refusal)
    if of.held:
        raise BudgetHeld
    if prompt_tokens > of.limit and not of.spent:
        # Otherwise a budget that is smaller than one prompt would never give an answer.
        return min(wanted, prompt_tokens + of.limit)
    if of.free < min(wanted, prompt_tokens + MIN_REPLY_TOKENS):
        raise LimitExceeded(of.refusal)
    return of.free
