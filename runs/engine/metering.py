"""Keeps each call within its budgets: reserves before it, counts during it, and settles after."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any, TypeVar

from django.db import transaction
from django.utils import timezone

from builder.ledger.models import HOLD_LIFE, Hold, today
from builder.ledger.queries import place_hold, settle_hold, update_hold
from builder.lib import database
from builder.providers import client
from builder.providers.accumulator import StreamAccumulator
from builder.providers.types import Prompt, Usage
from runs.engine.budget import Budget, charged_to, lock_budgets
from runs.engine.errors import LimitExceeded
from runs.engine.models import Run

T = TypeVar("T")
logger = logging.getLogger(__name__)

# Held for a reply, and again each time that it is used up. Hidden reasoning cannot be counted as
# it streams, and this is the room that OpenAI advises for reasoning and output together.
REPLY_TOKENS = 25_000
# The Responses API refuses a smaller limit.
MIN_REPLY_TOKENS = 16
RENEW_SECONDS = HOLD_LIFE.total_seconds() / 3


class BudgetHeld(Exception):
    """Calls in flight hold the rest of a budget. They may give some back, so it pays to wait."""


def retry_until_budget_frees(reserve: Callable[[], T], sleep: Callable[[float], None]) -> T:
    """Calls `reserve` until it no longer raises BudgetHeld, with ever longer pauses between."""
    seconds = 0.05
    while True:
        with suppress(BudgetHeld):
            return reserve()
        sleep(seconds)
        seconds = min(seconds * 1.5, 1)


class Meter:
    """The tokens of one call, from their hold in the ledger to their entry."""

    def __init__(self, run: Run, model: str, prompt_tokens: int, reply_tokens: int = 0) -> None:
        """Places a hold for the prompt and for a reply of up to `reply_tokens`.

        Call it in a transaction. Raises LimitExceeded or BudgetHeld.
        """
        self._run = run
        # These two are set where a budget is what bounds the reply.
        self._max_reply_tokens: int | None = None
        self._refusal = ""
        day = today()
        wanted = prompt_tokens + min(reply_tokens, REPLY_TOKENS)
        granted = wanted
        for budget in lock_budgets(run, day):
            available = _available(budget, prompt_tokens, wanted)
            if available < granted:
                granted = available
                self._max_reply_tokens = granted - prompt_tokens
                self._refusal = budget.refusal
        self._hold = Hold(
            day=day,
            model=model,
            prompt_tokens=prompt_tokens,
            tokens=granted,
            expires_at=timezone.now() + HOLD_LIFE,
            **asdict(charged_to(run)),
        )
        place_hold(self._hold)

    async def complete(
        self, endpoint: client.Endpoint, model: str, prompt: Prompt, accumulator: StreamAccumulator
    ) -> None:
        """Calls `client.complete`, and raises LimitExceeded where a budget cuts the reply off."""
        accumulator.token_limit = self._hold.tokens
        accumulator.on_limit = self._extend
        if self._max_reply_tokens is not None:
            affordable = max(self._max_reply_tokens, MIN_REPLY_TOKENS)
            prompt = replace(prompt, affordable_tokens=affordable)
        renewing = asyncio.create_task(self.keep_alive(accumulator))
        try:
            await client.complete(endpoint, model, prompt, accumulator)
        finally:
            renewing.cancel()
        was_cut_off = accumulator.finish_reason == "length" and not accumulator.is_looping
        if was_cut_off and prompt.affordable_tokens:
            usage = accumulator.usage()
            if usage.estimated or usage.completion >= prompt.affordable_tokens:
                raise LimitExceeded(self._refusal)

    async def keep_alive(self, accumulator: StreamAccumulator | None = None) -> None:
        """Renews the hold, with the tokens used so far, until it is cancelled."""
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            changes: dict[str, Any] = {"expires_at": timezone.now() + HOLD_LIFE}
            if accumulator:
                usage = accumulator.usage()
                changes["prompt_tokens"] = usage.prompt
                changes["completion_tokens"] = usage.completion
            try:
                await database.in_thread(partial(update_hold, self._hold, changes))
            except database.OUTAGE_ERRORS as error:
                logger.warning("A hold could not be renewed: %s", error)

    @transaction.atomic(savepoint=False)
    def settle(self, usage: Usage) -> None:
        """Charges what was used, and gives back the rest."""
        settle_hold(self._hold, usage.prompt, usage.completion)

    async def _extend(self, counted: int) -> int:
        return await database.in_thread(partial(self._hold_more, counted))

    @transaction.atomic
    def _hold_more(self, counted: int) -> int:
        """Raises the hold past the tokens that were counted, and returns its new size."""
        needed = counted - self._hold.tokens
        more = needed + REPLY_TOKENS
        for budget in lock_budgets(self._run, self._hold.day):
            if budget.free < needed:
                raise LimitExceeded(budget.refusal)
            more = min(more, budget.free)
        self._hold.tokens += more
        update_hold(self._hold, {"tokens": self._hold.tokens})
        return self._hold.tokens


def _available(budget: Budget, prompt_tokens: int, wanted: int) -> int:
    """How many of the wanted tokens one budget can give."""
    if budget.free >= wanted:
        return wanted
    if budget.spent >= budget.limit:
        raise LimitExceeded(budget.refusal)
    if budget.held:
        raise BudgetHeld
    if prompt_tokens > budget.limit and not budget.spent:
        # Otherwise a budget that is smaller than one prompt would never give an answer.
        return min(wanted, prompt_tokens + budget.limit)
    if budget.free < min(wanted, prompt_tokens + MIN_REPLY_TOKENS):
        raise LimitExceeded(budget.refusal)
    return budget.free
