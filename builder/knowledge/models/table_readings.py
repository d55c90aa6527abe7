"""The tables of a spreadsheet, as they are stored for SQL."""

from django.db import models

from builder.knowledge import problems
from builder.lib.fields import OrderedJSONField
from builder.lib.jobs import Job


class TableReading(Job):
    """The job of taking a file's tables, and what it found.

    It is apart from the reading of passages, so that neither waits for the other or fails with it.
    """

    content = models.OneToOneField("Content", models.CASCADE, related_name="table_reading")
    # The values of `readings.VERSION` and of the file's encoding when it last ended.
    version = models.PositiveIntegerField(default=0)
    encoding = models.CharField(max_length=30, blank=True)
    # How often in a row a worker has taken it and never come back.
    attempts = models.PositiveSmallIntegerField(default=0)
    # A `TableSummary` for each table. They stay in use while the file is read again.
    tables = OrderedJSONField(default=list)
    # The epoch of the blocks that `tables` describes; 0 until a reading has succeeded.
    tables_epoch = models.PositiveIntegerField(default=0)

    @property
    def error_message(self) -> str:
        """Why the tables could not be read, for a person to read."""
        return problems.explain(self.problem, self.detail)


class ColumnBlock(models.Model):
    """Some consecutive values of one column, as `datatables.blocks` packs them."""

    reading = models.ForeignKey(TableReading, models.CASCADE, related_name="blocks", db_index=False)
    epoch = models.PositiveIntegerField()
    # These three are counted from 0.
    table = models.PositiveIntegerField()
    column = models.PositiveIntegerField()
    first_row = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        indexes = [
            models.Index(fields=["reading", "epoch", "table", "first_row"], name="block_order")
        ]
