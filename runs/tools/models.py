from django.db import models

from builder.accounts.models import Personal
from builder.gpts.models import GPT


class Memory(Personal):
    """A fact that one GPT has saved about one person."""

    gpt = models.ForeignKey(GPT, models.CASCADE, related_name="+")
    text = models.TextField()


class Permit(Personal):
    """A person's "Always allow"."""

    gpt = models.ForeignKey(GPT, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64)
    title = models.TextField()
