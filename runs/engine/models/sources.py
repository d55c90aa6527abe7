"""Text that steps found or sent, which is deleted with the file that it came from."""

from typing import Any

from django.db import models

from builder.flows.defaults import QUERY_TABLE
from builder.knowledge.models import Document
from builder.lib.fields import OrderedJSONField
from runs.engine.models.conversations import Conversation
from runs.engine.models.steps import Step


class Piece(models.Model):
    """A message, or a list of tools, that some steps of a conversation sent to the model."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=32)
    value = OrderedJSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "digest"], name="piece_once")
        ]


def with_pieces(collector: Any, field: Any, sources: Any, using: str) -> None:
    """When a file is deleted, so is every record of a prompt that may quote it."""
    models.CASCADE(collector, field, sources, using)
    quoting = list(sources.values_list("step__run__conversation", flat=True).distinct())
    collector.collect(Piece.objects.filter(conversation__in=quoting))
    # The result of a query can mix several files, and goes with any of them.
    queries = sources.filter(step__name=QUERY_TABLE).values("step")
    collector.collect(sources.model.objects.filter(step__in=queries))


def with_prompts(collector: Any, field: Any, described: Any, using: str) -> None:
    """When a file is deleted, so is every record of a prompt that describes its tables."""
    models.CASCADE(collector, field, described, using)
    conversations = list(described.values_list("conversation", flat=True))
    collector.collect(Piece.objects.filter(conversation__in=conversations))


class DescribedFile(models.Model):
    """A spreadsheet whose columns and values the prompts of a conversation have told of."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+", db_index=False)
    document = models.ForeignKey(Document, with_prompts, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "document"], name="described_once")
        ]


class Source(models.Model):
    """A passage or a page that a step found. Only a source with a number can be cited."""

    step = models.ForeignKey(Step, models.CASCADE, related_name="sources")
    number = models.PositiveIntegerField(null=True)
    document = models.ForeignKey(Document, with_pieces, null=True, related_name="+")
    # The id of the passage that a search matched, and the ids of all that the text has.
    passage = models.BigIntegerField(null=True)
    passages = OrderedJSONField(default=list)
    name = models.TextField(blank=True)
    url = models.TextField(blank=True)
    page = models.PositiveIntegerField(null=True)
    is_slide = models.BooleanField(default=False)
    # The page's number as it is printed, such as "iv", where that differs.
    label = models.CharField(max_length=100, blank=True)
    heading = models.TextField(blank=True)
    # The rows of a spreadsheet, as "7" or "7–12".
    rows = models.CharField(max_length=30, blank=True)
    text = models.TextField()
    # The passage that matched, where the text has more.
    matched = models.TextField(blank=True, default="")
    score = models.FloatField(default=0)
    has_picture = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]

    @property
    def matched_text(self) -> str:
        return self.matched or self.text

    @property
    def is_query_result(self) -> bool:
        return self.step.built_in_tool == QUERY_TABLE

    @property
    def is_whole_section(self) -> bool:
        """Whether its text is all the passages of a page or a section, one after another."""
        return self.passage is None


class SourcePicture(models.Model):
    """A source's page as a model was shown it. No address serves it, as its file may be closed."""

    source = models.OneToOneField(Source, models.CASCADE, primary_key=True, related_name="+")
    data_url = models.TextField()
