"""The site's one search index: where its vectors come from, and how their making stands."""

from django.db import models
from django.db.models import F
from django.utils.translation import gettext_lazy as _

from builder.knowledge import problems, queries
from builder.lib import database
from builder.lib.jobs import Job
from builder.providers.models import Connection


class Index(Job):
    """One row: the admin's choice of embeddings, and the job that makes the vectors."""

    class Source(models.TextChoices):
        BUILT_IN = "built_in", _("The built-in model")
        SERVER = "server", _("A model server")
        NONE = "none", _("Keywords only")

    source = models.CharField(max_length=10, choices=Source, default=Source.BUILT_IN)
    connection = models.ForeignKey(Connection, models.SET_NULL, null=True, blank=True)
    model = models.CharField(max_length=200, blank=True)
    # The space that the stored vectors are in.
    space = models.CharField(max_length=64, blank=True)
    downloading = models.BooleanField(default=False)
    # Raised by each write that can change a search, so that other processes' caches notice.
    changes = models.PositiveBigIntegerField(default=0)

    @classmethod
    def get(cls) -> "Index":
        idle = {"status": cls.Status.READY, "due_at": None}
        index, _created = cls.objects.select_related("connection").get_or_create(
            pk=1, defaults=idle
        )
        return index

    @classmethod
    def changed(cls) -> None:
        """Makes every process check its cached search scopes before it uses them again."""
        cls.objects.update(changes=F("changes") + 1)

    @staticmethod
    def wipe_traces() -> None:
        """Wipes deleted words from the full-text index and the log, where they would linger."""
        if not database.is_postgresql():
            queries.sqlite_merge_term_index()
        database.empty_write_ahead_log()

    @property
    def error_message(self) -> str:
        """Why no vectors can be made, for a person to read."""
        return problems.explain_embedding(self.problem, self.detail)
