"""Connections to model servers, the models on them, and the downloads of built-in ones."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.db import models, transaction
from django.db.models import TextChoices
from django.utils.translation import gettext as _

from builder.accounts import vault
from builder.lib import database
from builder.lib.jobs import Job
from builder.lib.prepared import prepared
from builder.providers import apis, presets, thinking
from builder.providers.accumulator import StreamAccumulator
from builder.providers.builtin import catalog
from builder.providers.builtin.server import Weights
from builder.providers.client import Endpoint
from builder.providers.errors import ModelError

DEFAULT_CONTEXT_SIZE = 128_000
MIN_CONTEXT_SIZE = 1024
# One reply with no thinking does not show that a model has stopped sending a lone </think>.
THINKS_FIRST_REPLIES = 3
# Up to 4 billion parameters, as names give them: qwen3:1.7b, gemma-3-270m. In 30b-a3b and 8x3b
# the small number is only a part of the model, and in 7b-1m it is the context.
SMALL_SIZE = re.compile(r"(?i)(?<![a-z\d.])(?:e?(?:[0-3](?:\.\d+)?|4)b|\d{3}m)(?![a-z\d])")


class Connections(models.Manager["Connection"]):
    def built_in(self) -> "Connection":
        """The one connection that all built-in models belong to."""
        connection, _created = self.get_or_create(
            kind=Connection.Kind.BUILT_IN, defaults={"name": "Built-in"}
        )
        return connection

    @transaction.atomic
    def follow_environment(self) -> None:
        """Makes the connection that the environment names, or removes it. Its key is not stored."""
        database.lock_for_transaction("models")
        kind = Connection.Kind.ENVIRONMENT
        name = settings.ENVIRONMENT_MODEL
        if not name:
            self.filter(kind=kind).delete()
            return
        host = urlsplit(settings.ENVIRONMENT_BASE_URL).hostname or kind
        connection, _created = self.update_or_create(kind=kind, defaults={"name": host})
        if not connection.models.filter(name=name).exists():
            context_size = presets.context_size_at(settings.ENVIRONMENT_BASE_URL)
            connection.add_model(name, context_size).make_default()


class Connection(models.Model):
    """A model server: its address, its key and the API that it speaks."""

    class Kind(TextChoices):
        SERVER = "server"
        ENVIRONMENT = "environment"
        BUILT_IN = "built_in"

    api = models.CharField(max_length=20, choices=apis.choices, default=apis.DEFAULT_API)
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.SERVER)
    name = models.CharField(max_length=100)
    base_url = models.CharField(max_length=500, blank=True)
    sealed_key = models.TextField(blank=True)

    objects = Connections()

    class Meta:
        ordering = ["pk"]

    def endpoint(self) -> Endpoint:
        if self.kind == self.Kind.ENVIRONMENT:
            # Its address would be taken for OpenAI's, which nobody chose.
            if not settings.ENVIRONMENT_MODEL:
                raise ModelError(_("Set GPTSMITH_MODEL and the rest here as for the server."))
            return Endpoint(
                base_url=settings.ENVIRONMENT_BASE_URL,
                key=settings.ENVIRONMENT_API_KEY,
                api_name=settings.ENVIRONMENT_API,
            )
        try:
            return Endpoint(self.base_url, vault.unseal(self.sealed_key), self.api)
        except vault.DecryptionFailed as error:
            raise ModelError(str(error)) from None

    def add_model(self, name: str, context_size: int | None = None, file: str = "") -> "Model":
        """Adds a model, or updates the one of that name. A built-in one has a `file`."""
        with transaction.atomic():
            database.lock_for_transaction("models")
            label = unused_label(name)
            model, _created = self.models.get_or_create(name=name, defaults={"label": label})
            model.context_size = context_size or model.context_size
            model.file = file
            if file:
                model.sees = False
            model.save()
        return model


def unused_label(name: str) -> str:
    label = name
    number = 1
    while Model.objects.filter(label=label).exists():
        number += 1
        label = f"{name} ({number})"
    return label


class Models(models.Manager["Model"]):
    def default(self) -> "Model | None":
        """The model that is marked as the default, or else the oldest."""
        return _default_model.first()

    def fallback(self) -> "Model | None":
        """The model that answers when a GPT's own is out of service."""
        return self.filter(is_fallback=True).first()

    def set_fallback(self, model: "Model | None") -> None:
        self.update(is_fallback=models.Q(pk=model.pk) if model else False)

    def is_small(self, label: str) -> bool:
        """Whether the model that a GPT names is set up, and small."""
        try:
            return self.resolve(label).is_small
        except ModelError:
            return False

    def resolve(self, label: str) -> "Model":
        """The model that a GPT names; no name means the default one."""
        if not label:
            model = self.default()
            if not model:
                raise ModelError(_("No model is set up yet. An admin can add one in Settings."))
            return model
        model = _model_labelled.first(label)
        if not model:
            message = _("The model “%(label)s” is not set up here. Choose another in the editor.")
            raise ModelError(message % {"label": label})
        return model


class Model(models.Model):
    """A language model that GPTs can use, on one connection."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="models")
    name = models.CharField(max_length=200)
    # What GPTs call it: its name, unless another connection had a model of that name first.
    label = models.CharField(max_length=220, unique=True)
    context_size = models.PositiveIntegerField(default=DEFAULT_CONTEXT_SIZE)
    # The path of a built-in model's weights.
    file = models.TextField(blank=True)
    # Whether it can see pictures.
    sees = models.BooleanField(default=True)
    is_default = models.BooleanField(default=False)
    is_fallback = models.BooleanField(default=False)
    # For how many more replies it is expected to begin inside a <think> tag that is not sent.
    thinks_first = models.PositiveSmallIntegerField(null=True)

    objects = Models()

    class Meta:
        ordering = ["pk"]

    def endpoint(self) -> Endpoint:
        if self.file:
            return Endpoint(builtin=Weights(Path(self.file), self.context_size))
        connection = _connection.first(self.connection_id)
        if not connection:
            raise Connection.DoesNotExist
        return connection.endpoint()

    @property
    def is_small(self) -> bool:
        """Whether this model does best with few tokens, as it is weak or runs on our own CPU."""
        return bool(self.file or SMALL_SIZE.search(self.name))

    @property
    def starts_thinking(self) -> bool:
        """Whether this model's text should be taken for thinking until </think> comes."""
        if self.thinks_first is None:
            return bool(thinking.THINKS_FIRST_NAMES.search(self.name))
        return self.thinks_first > 0

    def learn_from(self, reply: StreamAccumulator) -> None:
        """Notes whether a reply began inside a <think> tag, so as to expect that of the next."""
        began_inside = reply.splitter.began_inside
        if began_inside is None:
            return
        if began_inside:
            replies_left = THINKS_FIRST_REPLIES
        elif self.starts_thinking:
            replies_left = max((self.thinks_first or 0) - 1, 0)
        else:
            return
        if replies_left != self.thinks_first:
            self.thinks_first = replies_left
            Model.objects.filter(pk=self.pk).update(thinks_first=replies_left)

    def lower_stored_context_size(self, limit: int) -> None:
        """Stores a limit that the server has named, if that is less than the size so far."""
        stored = max(limit, MIN_CONTEXT_SIZE)
        Model.objects.filter(pk=self.pk, context_size__gt=stored).update(context_size=stored)

    def make_default(self) -> None:
        Model.objects.update(is_default=models.Q(pk=self.pk))


@prepared
def _default_model() -> models.QuerySet[Model]:
    return Model.objects.order_by("-is_default", "pk")[:1]


@prepared
def _model_labelled(label: str) -> models.QuerySet[Model]:
    return Model.objects.filter(label=label)


@prepared
def _connection(pk: int) -> models.QuerySet[Connection]:
    return Connection.objects.filter(pk=pk)


class Download(Job):
    """The fetching of one model in `builtin.catalog`."""

    name = models.CharField(primary_key=True, max_length=100)

    @property
    def error_message(self) -> str:
        """Why the download failed, for a person to read."""
        return catalog.explain(self.problem, self.detail)
