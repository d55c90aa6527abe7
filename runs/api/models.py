"""The API's own tables. Its other objects are rows of the engine and the builder."""

from django.db import models
from django.utils import timezone

from builder.accounts.models import ApiKey
from builder.lib.fields import OrderedJSONField
from builder.lib.ids import id_field
from runs.engine.models import Run


class Response(models.Model):
    """A stretch of a run: from a request until the run ends, or waits for the next request."""

    id = id_field("resp_")
    run = models.ForeignKey(Run, models.CASCADE, related_name="responses")
    # The position of its first step.
    since = models.PositiveIntegerField()
    # The request's fields that are given back.
    echo = OrderedJSONField()
    # The request's input items.
    given = OrderedJSONField()
    # A frozen copy of its object, once the run has gone on without it.
    settled = OrderedJSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def is_working(self) -> bool:
        """Whether its run is still working on this response, and not on a later one."""
        return self.run.working and not self.settled


class SealedReasoning(models.Model):
    """The reasoning behind one call of an unstored run. Only the call's id finds and opens it."""

    digest = models.CharField(primary_key=True, max_length=64)
    key = models.ForeignKey(ApiKey, models.CASCADE, related_name="+")
    sealed = models.TextField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
