from django.db import models
from django.utils import timezone

from builder.lib.fields import OrderedJSONField
from builder.lib.ids import id_field
from runs.engine.models import Run


class Response(models.Model):
    """A stretch of a run: from a request until the run ends, or waits for the next request."""

    id = id_field("resp_")
    run = models.ForeignKey(Run, models.CASCADE, related_name="responses")
    # The position of its first step.
    since = models.PositiveIntegerField()
    # The request's fields that are given back, and its items.
    echo = OrderedJSONField()
    given = OrderedJSONField()
    # The whole object, once the run has gone on without it.
    settled = OrderedJSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
