"""What tools keep about an asker from one conversation to the next."""

from django.db import models

from builder.accounts.models import AskerOwned
from builder.gpts.models import GPT


class Memory(AskerOwned):
    """A fact that one GPT has saved about one person."""

    gpt = models.ForeignKey(GPT, models.CASCADE, related_name="+")
    text = models.TextField()


class Permit(AskerOwned):
    """A person's "Always allow"."""

    gpt = models.ForeignKey(GPT, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64)
    title = models.TextField()
