"""The usage ledger, which budgets, Insights and People all read.

Entries are only added. They hold no text and no foreign key, so deleting a conversation, a link,
a key, a GPT or an account changes no figure.
"""

from datetime import date, timedelta
from typing import Literal

from django.db import models
from django.db.models import F, Sum
from django.utils import timezone

from builder.lib.ids import id_field

# What a daily budget can belong to, as a column.
Payer = Literal["user_id", "link_id", "key_id"]

TOKENS = Sum(F("prompt_tokens") + F("completion_tokens"), default=0)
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
    # The worker renews it. If the worker dies, `settle_abandoned_holds` charges what was used.
    expires_at = models.DateTimeField()

    def entry(self, prompt_tokens: int, completion_tokens: int) -> Entry:
        """An unsaved entry that charges these tokens as this hold is charged."""
        return Entry(
            day=self.day,
            user_id=self.user_id,
            link_id=self.link_id,
            key_id=self.key_id,
            gpt_id=self.gpt_id,
            channel=self.channel,
            model=self.model,
            prompt_tokens=prompt_tokens,
            completion_tokens=completion_tokens,
        )
