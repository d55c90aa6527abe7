"""Comparisons, and the trials that they are made of."""

from functools import cached_property

from django.db import models
from django.utils import timezone
from pydantic import TypeAdapter

from builder.accounts.models import User
from builder.gpts.checks import Check
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.lib.fields import OrderedJSONField
from builder.lib.ids import id_field
from builder.lib.jobs import Job
from runs.engine.models import Run


class Comparison(Job):
    """A GPT's checks, run on some variants of it."""

    id = id_field("compare_")
    gpt = models.ForeignKey(GPT, models.CASCADE, related_name="comparisons")
    # Its runs use this person's sign-ins and memories, so only they see it.
    user = models.ForeignKey(User, models.CASCADE)
    # Whether it is run before publishing, on the published version (if any) and the draft.
    is_gate = models.BooleanField(default=False)
    frozen_checks = OrderedJSONField()
    frozen_variants = OrderedJSONField()
    # The label of the model that judges; empty for the default one.
    judge = models.CharField(max_length=220, blank=True)
    repeats = models.PositiveSmallIntegerField()
    language = models.CharField(max_length=20)
    created_at = models.DateTimeField(default=timezone.now)

    @cached_property
    def checks(self) -> list[Check]:
        return TypeAdapter(list[Check]).validate_python(self.frozen_checks)

    @cached_property
    def variants(self) -> list[Spec]:
        return TypeAdapter(list[Spec]).validate_python(self.frozen_variants)


class Trial(models.Model):
    """One check on one variant, once."""

    comparison = models.ForeignKey(Comparison, models.CASCADE, related_name="trials")
    # Positions in the comparison's variants and in its checks.
    variant = models.PositiveSmallIntegerField()
    number = models.PositiveSmallIntegerField()
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="+")
    # What did not hold; null until it is graded.
    failures = OrderedJSONField(null=True)
    # The model or the judge failed, so `failures` says why there is no verdict.
    is_inconclusive = models.BooleanField(default=False)
    tokens = models.PositiveBigIntegerField(default=0)
    seconds = models.FloatField(default=0)

    class Meta:
        ordering = ["pk"]

    @property
    def has_verdict(self) -> bool:
        return self.failures is not None and not self.is_inconclusive
