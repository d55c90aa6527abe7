"""The site's one search index: the models that it uses, and how their work stands."""

from django.db import models
from django.db.models import F
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from builder.knowledge import problems, queries
from builder.lib import database
from builder.lib.jobs import Job
from builder.providers.client import Endpoint
from builder.providers.errors import ModelError
from builder.providers.models import Connection


class Index(Job):
    """One row: the admin's choice of models, and the job that makes the vectors."""

    class Source(models.TextChoices):
        BUILT_IN = "built_in", _("The built-in model")
        SERVER = "server", _("A model server")
        NONE = "none", _("Keywords only")

    class Reranker(models.TextChoices):
        BUILT_IN = "built_in", _("The built-in model")
        SERVER = "server", _("A model server")
        NONE = "none", _("Nothing")

    source = models.CharField(max_length=10, choices=Source, default=Source.BUILT_IN)
    connection = models.ForeignKey(Connection, models.SET_NULL, null=True, blank=True)
    model = models.CharField(max_length=200, blank=True)
    # Blank until an admin chooses. Read it through `reranker_source`.
    reranker = models.CharField(max_length=10, choices=Reranker, blank=True)
    reranker_connection = models.ForeignKey(
        Connection, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    reranker_model = models.CharField(max_length=200, blank=True)
    # Raised each time that the settings are saved, so that every process ends a reranker's pause.
    reranker_restarts = models.PositiveIntegerField(default=0)
    # The space that the stored vectors are in.
    space = models.CharField(max_length=64, blank=True)
    downloading = models.BooleanField(default=False)
    # Raised by each write that can change a search, so that other processes' caches notice.
    changes = models.PositiveBigIntegerField(default=0)

    @classmethod
    def get(cls) -> "Index":
        idle = {"status": cls.Status.READY, "due_at": None}
        with_connections = cls.objects.select_related("connection", "reranker_connection")
        index, _created = with_connections.get_or_create(pk=1, defaults=idle)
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
    def reranker_source(self) -> str:
        """The reranker in use. An admin who declined one built-in model is not given the other."""
        if self.reranker:
            return self.reranker
        if self.source == self.Source.BUILT_IN:
            return self.Reranker.BUILT_IN
        return self.Reranker.NONE

    def endpoint(self) -> Endpoint:
        """The server that makes vectors. Raises ModelError."""
        return _endpoint(self.connection)

    def reranker_endpoint(self) -> Endpoint:
        """The server that reranks. Raises ModelError."""
        return _endpoint(self.reranker_connection)

    @property
    def error_message(self) -> str:
        """Why no vectors can be made, for a person to read."""
        return problems.explain_embedding(self.problem, self.detail)


class Reranking(Job):
    """One row: the job that downloads the built-in reranker, and any reranker's last fault."""

    # Why the last attempt to rerank failed, if it did.
    fault = models.TextField(blank=True)

    @classmethod
    def get(cls) -> "Reranking":
        job, _created = cls.objects.get_or_create(pk=1)
        return job


def _endpoint(connection: Connection | None) -> Endpoint:
    if not connection:
        raise ModelError(
            gettext("Its connection was removed. Choose another in Settings → Search.")
        )
    return connection.endpoint()
