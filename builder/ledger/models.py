"""The usage ledger, which budgets, Insights and People all read.

Entries are only added. They hold no text and no foreign key, so deleting a conversation, a link,
a key, a GPT or an account changes no figure.
"""

from datetime import date, timedelta
from typing import Literal, get_args

from django.db import models, transaction
from django.db.models import F, Sum
from django.utils import timezone

from builder.lib import sql
from builder.lib.ids import id_field

# What a daily budget can belong to, as a column.
Payer = Literal["user_id", "link_id", "key_id"]

TOKENS = Sum(F("prompt_tokens") + F("completion_tokens"), default=0)
# One statement, so that a hold that is being settled is seen once.
SPENT_AND_HELD = """
SELECT (SELECT tokens FROM ledger_total WHERE payer = %s AND payer_id = %s AND day = %s),
       (SELECT sum(tokens) FROM ledger_hold WHERE {payer} = %s AND day = %s)"""
ADD_TO_TOTAL = """
INSERT INTO ledger_total AS total (payer, payer_id, day, tokens) VALUES (%s, %s, %s, %s)
ON CONFLICT (payer, payer_id, day) DO UPDATE SET tokens = total.tokens + excluded.tokens"""
HOLD_LIFE = timedelta(seconds=15)


def today() -> date:
    """The day that budgets count in, which is UTC's."""
    return timezone.now().date()


class Charge(models.Model):
    """Tokens, with whom and what they are charged to."""

    id = id_field("")
    day = models.DateField(default=today)
    # The account that pays. A link's owner pays for its visitors.
    user_id = models.BigIntegerField()
    link_id = models.BigIntegerField(null=True)
    key_id = models.BigIntegerField(null=True)
    gpt_id = models.CharField(max_length=40, blank=True)
    # The kind of conversation: chat, preview, api and so on.
    channel = models.CharField(max_length=10, blank=True)
    model = models.CharField(max_length=220, blank=True)
    prompt_tokens = models.BigIntegerField(default=0)
    completion_tokens = models.BigIntegerField(default=0)

    class Meta:
        abstract = True


class Entry(Charge):
    """One thing that happened: a call to a model, a new chat, or an answer that failed."""

    class Event(models.TextChoices):
        CALL = "call"
        CONVERSATION = "conversation"
        FAILURE = "failure"

    event = models.CharField(max_length=12, choices=Event, default=Event.CALL)

    class Meta:
        indexes = [models.Index(fields=["gpt_id", "day"], name="entry_by_gpt")]

    def post(self) -> None:
        """Adds it to the ledger and to its totals. Call it in a transaction."""
        sql.insert(self)
        tokens = self.prompt_tokens + self.completion_tokens
        for payer in get_args(Payer):
            if tokens and (pk := getattr(self, payer)):
                sql.run(ADD_TO_TOTAL, payer, pk, self.day, tokens)


class Total(models.Model):
    """The sum of one payer's entries on one day, so that a busy day slows no budget down."""

    payer = models.CharField(max_length=10)
    payer_id = models.BigIntegerField()
    day = models.DateField()
    tokens = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["payer", "payer_id", "day"], name="total_once")
        ]


class Hold(Charge):
    """Tokens set aside for a call in flight. Its own tokens are what the call has used so far."""

    tokens = models.BigIntegerField()
    # The worker renews it. If the worker dies, `settle_abandoned` charges what was used.
    expires_at = models.DateTimeField()

    def entry(self, prompt_tokens: int, completion_tokens: int) -> Entry:
        names = ("day", "user_id", "link_id", "key_id", "gpt_id", "channel", "model")
        same = {name: getattr(self, name) for name in names}
        return Entry(prompt_tokens=prompt_tokens, completion_tokens=completion_tokens, **same)

    def settle(self, prompt_tokens: int, completion_tokens: int) -> None:
        """Replaces the hold with an entry for what was used. Call it in a transaction."""
        if not sql.run("DELETE FROM ledger_hold WHERE id = %s RETURNING 1", self.pk):
            # It was taken for abandoned, and its tokens so far are charged already.
            prompt_tokens = max(prompt_tokens - self.prompt_tokens, 0)
            completion_tokens = max(completion_tokens - self.completion_tokens, 0)
        if prompt_tokens or completion_tokens:
            self.entry(prompt_tokens, completion_tokens).post()


def spent_and_held(payer: Payer, pk: int, day: date) -> tuple[int, int]:
    [(spent, held)] = sql.run(SPENT_AND_HELD.format(payer=payer), payer, pk, day, pk, day)
    return int(spent or 0), int(held or 0)


def spent_today(payer: Payer, pk: int) -> int:
    return spent_and_held(payer, pk, today())[0]


def settle_abandoned() -> None:
    expired = Hold.objects.filter(expires_at__lt=timezone.now())
    for pk in expired.values_list("pk", flat=True):
        with transaction.atomic():
            if hold := expired.select_for_update().filter(pk=pk).first():
                hold.settle(hold.prompt_tokens, hold.completion_tokens)
