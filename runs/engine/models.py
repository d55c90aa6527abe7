"""Conversations and their messages, and the runs and steps that answer them."""

from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

from django.db import models, transaction
from django.db.models import Exists, OuterRef, Q
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone
from django.utils.functional import cached_property

from builder.accounts.models import ApiKey, Asker, MadeByKey, User
from builder.gpts import spec_changes
from builder.gpts.models import GPT, Link, Version
from builder.gpts.queries import may_edit
from builder.gpts.spec import FORMAT, Spec
from builder.knowledge.models import Document
from builder.ledger.models import today
from builder.lib.ids import id_field
from builder.providers.types import ModelResponse
from runs.engine.options import RunOptions
from runs.tools.base import StoredFile, ToolKind, ToolResult


@dataclass(frozen=True)
class Actor:
    """Who is at a chat page: a user, a visitor, or both, as a signed-in person can follow a link.

    Each of their conversations has one `Asker`, which is the user or the visitor.
    """

    user: User | None = None
    # The digest of the visitor's cookie.
    visitor: str = ""
    # Their network address, for a link's rate limit.
    address: str = ""

    @property
    def user_id(self) -> int | None:
        return self.user.pk if self.user else None


class Conversations(models.QuerySet["Conversation"]):
    def readable_by(self, actor: Actor) -> "Conversations":
        """The visible conversations, and a user's chats with GPTs that are closed to them now."""
        visible = self.visible_to(actor)
        if not actor.user:
            return visible
        return visible | self.filter(user=actor.user, kind=Conversation.Kind.CHAT)

    def visible_to(self, actor: Actor) -> "Conversations":
        """The conversations that the actor can carry on."""
        return self.open_to(actor.user_id, actor.visitor, today())

    def open_to(self, user_id: int | None, visitor: str, day: date) -> "Conversations":
        """The rule of `visible_to`, in plain values, so that it can be prepared."""
        allowed = Q(pk__in=[])
        if user_id:
            may_edit = Q(gpt__in=GPT.objects.editable_by(user_id).values("pk"))
            may_use = Q(gpt__in=GPT.objects.usable_by(user_id).values("pk"))
            allowed |= Q(user=user_id) & (may_edit | (may_use & Q(kind=Conversation.Kind.CHAT)))
        if visitor:
            link_is_open = Exists(Link.objects.open_on(day).filter(pk=OuterRef("link")))
            allowed |= Q(link_is_open, visitor=visitor)
        return self.filter(allowed)

    def containing(self, text: str) -> "Conversations":
        """The conversations that have this text in their title or in a message."""
        messages = Message.objects.filter(conversation__in=self, text__icontains=text)
        return self.filter(Q(title__icontains=text) | Q(pk__in=messages.values("conversation")))


def unless_chat(collector: Any, field: Any, conversations: Any, using: str) -> None:
    """When a GPT is deleted, its conversations go too, apart from signed-in people's chats."""
    models.SET_NULL(collector, field, conversations.filter(SIGNED_IN_CHAT), using)
    models.CASCADE(collector, field, conversations.exclude(SIGNED_IN_CHAT), using)


class Conversation(MadeByKey):
    """A tree of messages. Editing a message, or asking for another answer, adds a sibling."""

    class Kind(models.TextChoices):
        CHAT = "chat"
        # The editor's two tabs: a chat with the draft, and one with the GPT that edits the draft.
        PREVIEW = "preview"
        CREATE = "create"
        CHECK = "check"
        API = "api"
        # For an API call that is not to be stored. It is deleted soon after its answer.
        UNSTORED = "passing", "Passing"

    IN_EDITOR = (Kind.PREVIEW, Kind.CREATE)

    id = id_field("thread_")
    user = models.ForeignKey(User, models.CASCADE, null=True)
    visitor = models.CharField(max_length=64, blank=True, db_index=True)
    # Whom the chat page addresses. Each run records which GPT it was that answered.
    gpt = models.ForeignKey(GPT, unless_chat, null=True)
    link = models.ForeignKey(Link, models.CASCADE, null=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.CHAT)
    title = models.CharField(max_length=200)
    # Here, in a message and in a run: what the API was given, and gives back.
    extra = models.JSONField(default=dict)
    # The last message of the branch that is shown.
    leaf = models.ForeignKey("Message", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    objects = Conversations.as_manager()

    class Meta:
        indexes = [models.Index(fields=["user", "-updated_at"]), models.Index(fields=["kind"])]

    @property
    def is_new(self) -> bool:
        """Whether it is yet to be saved, which its first message does."""
        return self._state.adding

    @property
    def is_in_editor(self) -> bool:
        return self.kind in self.IN_EDITOR

    @property
    def asker(self) -> Asker:
        """Who asks on this conversation's page. Through the API, each run says who asks."""
        return Asker(self.user_id, self.visitor)

    def user_may_edit(self, gpt_id: str | None) -> bool:
        """Whether this conversation's user may edit a GPT. Each GPT is looked up only once."""
        if gpt_id not in self._editable:
            self._editable[gpt_id] = may_edit(gpt_id, self.user_id)
        return self._editable[gpt_id]

    @cached_property
    def _editable(self) -> dict[str | None, bool]:
        return {}


SIGNED_IN_CHAT = Q(kind=Conversation.Kind.CHAT, link=None)


class Message(models.Model):
    """A question or an answer. The path from the first message to any other is a branch."""

    class Role(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"
        # Only the API gives these: more instructions, and an earlier call with its result.
        SYSTEM = "system"
        CALL = "call"
        RESULT = "result"

    id = id_field("msg_")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages")
    # Messages go with their conversation. A cascade from here would recurse once for each.
    parent = models.ForeignKey("self", models.DO_NOTHING, null=True, related_name="+")
    role = models.CharField(max_length=10, choices=Role)
    text = models.TextField(blank=True)
    extra = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    # `queries.load_branch` fills these two in for a whole branch at once.
    @cached_property
    def run_or_none(self) -> "Run | None":
        """The run that wrote this answer. One that was given to us, as in a check, has none."""
        return getattr(self, "run", None)

    @cached_property
    def file_list(self) -> list["Attachment"]:
        return list(self.files.all())


class Snapshot(models.Model):
    """A spec that is no version, such as a draft as it was when a preview used it."""

    # The digest of the other fields.
    id = models.CharField(primary_key=True, max_length=64)
    gpt = models.ForeignKey(GPT, models.CASCADE, null=True, related_name="+")
    # The version that the changes apply to. With none, the changes are the whole spec.
    base = models.ForeignKey(Version, models.CASCADE, null=True, related_name="+")
    changes = models.JSONField()
    format = models.PositiveSmallIntegerField(default=FORMAT)

    @property
    def frozen(self) -> dict[str, Any]:
        """The whole spec, as a version would store it."""
        base = self.base.frozen if self.base else {"format": self.format}
        return spec_changes.applied(base, self.changes)


class Run(models.Model):
    """The work on one message, from being queued to its answer.

    The row is also the queue's record of that work: any worker can take it up from its steps.
    """

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        # A step waits for a person or a program, and no worker holds the run.
        WAITING = "waiting"
        DONE = "done"
        STOPPED = "stopped"
        FAILED = "failed"
        # A budget or a full disk ended it. Unlike a failure's, its message is for anyone.
        LIMITED = "limited"

    class ErrorCode(models.TextChoices):
        """Why a run failed or was limited, for code to test. `error` says it to people."""

        MODEL_ERROR = "model_error"
        PROMPT_TOO_LONG = "prompt_too_long"
        CUT_OFF = "cut_off"
        CONTENT_FILTER = "content_filter"
        EMPTY_ANSWER = "empty_answer"
        CRASHED = "crashed"
        LIMIT_EXCEEDED = "limit_exceeded"
        MAX_PROMPT_TOKENS = "max_prompt_tokens"
        MAX_COMPLETION_TOKENS = "max_completion_tokens"
        DISK_FULL = "disk_full"
        OTHER = "other"

    WORKING = (Status.QUEUED, Status.RUNNING)
    OPEN = (*WORKING, Status.WAITING)

    id = id_field("run_")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="runs")
    answer = models.OneToOneField(Message, models.CASCADE, related_name="run")
    # The GPT's owner, whose secrets the run uses.
    owner = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    gpt = models.ForeignKey(GPT, models.SET_NULL, null=True, related_name="+")
    # Its spec is the snapshot or else the version, with the changes that its request made.
    version = models.ForeignKey(Version, models.SET_NULL, null=True, related_name="+")
    snapshot = models.ForeignKey(Snapshot, models.SET_NULL, null=True, related_name="+")
    changes = models.JSONField(default=dict)
    # Only in a check: by name, what tools return in place of having side effects.
    replies = models.JSONField(null=True)
    # The API key that pays for it.
    key = models.ForeignKey(ApiKey, models.SET_NULL, null=True, related_name="+")
    # Whether that key asks for itself or for an end user, and so not as its owner.
    key_asks = models.BooleanField(default=False)
    end_user = models.CharField(max_length=64, blank=True)
    # Its `RunOptions`.
    frozen_terms = models.JSONField(default=dict)
    extra = models.JSONField(default=dict)
    language = models.CharField(max_length=20)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    error_code = models.CharField(max_length=30, choices=ErrorCode, blank=True)
    # In the run's language.
    error = models.TextField(blank=True)
    cited = models.ManyToManyField("Source", related_name="citing")
    # A thumb: 1 for up, -1 for down.
    rating = models.SmallIntegerField(default=0)
    stop_requested = models.BooleanField(default=False)
    # Raised by each worker that claims the run; writes under an older one are refused.
    epoch = models.PositiveIntegerField(default=0)
    # When the sweep should send it to a worker again. For a running run, the end of its lease.
    due_at = models.DateTimeField(null=True, db_index=True)
    # How often in a row it was taken from a worker that had died.
    recoveries = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    @cached_property
    def spec(self) -> Spec:
        """The spec that the run answers by. Once its GPT is deleted, that may be an empty one."""
        stored = self.snapshot or self.version
        if not stored:
            return Spec()
        return Spec.model_validate(
            spec_changes.applied(stored.frozen, self.changes) | {"checks": []}
        )

    @property
    def asker(self) -> Asker | None:
        """Who asked; None once the key that asked is revoked."""
        if not self.key_asks:
            return self.conversation.asker
        if not self.key_id:
            return None
        return Asker(self.conversation.user_id, api_key_id=self.key_id, end_user=self.end_user)

    @cached_property
    def options(self) -> RunOptions:
        return RunOptions.model_validate(self.frozen_terms)

    @property
    def working(self) -> bool:
        return self.status in self.WORKING

    # `queries.load_steps` fills these two in for many runs at once.
    @cached_property
    def step_list(self) -> list["Step"]:
        return list(self.steps.all())

    @cached_property
    def cited_list(self) -> list["Source"]:
        return list(self.cited.all())

    @property
    def has_loaded_steps(self) -> bool:
        return "step_list" in self.__dict__


class Step(models.Model):
    """One model call, tool call or wait inside a run.

    A run's steps are at once its journal, the trace that people see, and the model's scratchpad.
    """

    class Kind(models.TextChoices):
        MODEL = "model"
        # A model call that sums up earlier messages.
        SUMMARY = "summary"
        # The way that a flow took by a rule of the builder's.
        RULE = "rule"
        TOOL = "tool"

    class Status(models.TextChoices):
        # These wait for a person: to allow a call, to give its result, to sign in, or to say
        # whether one whose outcome is not known should be sent again.
        WAITING = "waiting"
        ASKED = "asked"
        SIGN_IN = "sign_in"
        UNKNOWN = "unknown"
        ALLOWED = "allowed"
        STARTED = "started"
        DONE = "done"
        FAILED = "failed"
        DENIED = "denied"
        CANCELLED = "cancelled"

    ASKING = (Status.WAITING, Status.ASKED, Status.SIGN_IN, Status.UNKNOWN)
    OPEN = (*ASKING, Status.ALLOWED, Status.STARTED)

    id = id_field("step_")
    run = models.ForeignKey(Run, models.CASCADE, related_name="steps")
    # Where in the architecture it was taken, such as "2/0": the same each time the run wakes.
    place = models.TextField()
    # For a step of another GPT that this one called: how deep it lies, and whose it is.
    depth = models.PositiveSmallIntegerField(default=0)
    version = models.ForeignKey(Version, models.SET_NULL, null=True, related_name="+")
    # The name of the flow's step that took it, if any, and whether the model chose to take it.
    label = models.CharField(max_length=64, blank=True)
    by_model = models.BooleanField(default=False)
    # Whether what the model writes is the answer.
    speaks = models.BooleanField(default=False)
    # The digests of the `Piece`s that the model was sent.
    sent = models.JSONField(default=list)
    # Its order among the run's steps.
    position = models.PositiveIntegerField()
    kind = models.CharField(max_length=10, choices=Kind)
    status = models.CharField(max_length=10, choices=Status)
    # The model's label, the tool's name, or where a rule led.
    name = models.TextField()
    # These five are copied from a tool step's `Tool`. `target` is only for people to read.
    tool_kind = models.CharField(max_length=10, choices=ToolKind, blank=True)
    is_simulated_in_checks = models.BooleanField(default=False)
    target = models.TextField(blank=True)
    function = models.CharField(max_length=40, blank=True)
    permit = models.CharField(max_length=64, blank=True)
    arguments = models.JSONField(null=True)
    # A `ModelResponse` or a `ToolResult`.
    output = models.JSONField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    prompt_tokens = models.PositiveBigIntegerField(default=0)
    completion_tokens = models.PositiveBigIntegerField(default=0)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["run", "place"], name="step_once")]

    @property
    def response(self) -> ModelResponse:
        return ModelResponse.model_validate(self.output or {})

    @property
    def result(self) -> ToolResult:
        return ToolResult.model_validate(self.output or {"text": ""})

    @property
    def is_new(self) -> bool:
        """Whether the journal has yet to save it."""
        return not self.status

    @property
    def built_in_tool(self) -> str:
        """The name of the built-in tool that it calls; empty for any other step."""
        return self.name if self.tool_kind == ToolKind.BUILT_IN else ""

    # `queries.load_steps` fills these two in for many steps at once.
    @cached_property
    def source_list(self) -> list["Source"]:
        return list(self.sources.all())

    @cached_property
    def file_list(self) -> list["Attachment"]:
        return list(self.files.all())


class Piece(models.Model):
    """A message, or a list of tools, that some steps of a conversation sent to the model."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=32)
    value = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "digest"], name="piece_once")
        ]


def with_pieces(collector: Any, field: Any, sources: Any, using: str) -> None:
    """When a file is deleted, so is every record of a prompt that may quote it."""
    models.CASCADE(collector, field, sources, using)
    quoting = list(sources.values_list("step__run__conversation", flat=True).distinct())
    collector.collect(Piece.objects.filter(conversation__in=quoting))


class Source(models.Model):
    """A passage or a page that a step found. Only a source with a number can be cited."""

    step = models.ForeignKey(Step, models.CASCADE, related_name="sources")
    number = models.PositiveIntegerField(null=True)
    document = models.ForeignKey(Document, with_pieces, null=True, related_name="+")
    passage = models.BigIntegerField(null=True)
    name = models.TextField(blank=True)
    url = models.TextField(blank=True)
    page = models.PositiveIntegerField(null=True)
    is_slide = models.BooleanField(default=False)
    label = models.CharField(max_length=100, blank=True)
    heading = models.TextField(blank=True)
    rows = models.CharField(max_length=30, blank=True)
    text = models.TextField()
    score = models.FloatField(default=0)

    class Meta:
        ordering = ["pk"]


class Attachment(models.Model):
    """A file of a conversation, which came with a message or was made by a step."""

    id = id_field("file-")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="files")
    step = models.ForeignKey(Step, models.CASCADE, null=True, related_name="files")
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="files")
    # What was read from a file that came with a message.
    document = models.ForeignKey(Document, models.SET_NULL, null=True, related_name="+")
    # The API's file that it is a copy of.
    upload = models.ForeignKey(Document, models.CASCADE, null=True, related_name="+")
    name = models.CharField(max_length=255)
    file = models.FileField()
    size = models.PositiveBigIntegerField()
    picture = models.CharField(max_length=20, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["created_at"]

    def as_stored_file(self) -> StoredFile:
        path = self.file.name or ""
        return StoredFile(name=self.name, file=path, size=self.size, picture=self.picture)


# Conversations are deleted by cascades from GPTs and users, which know nothing of this package.
@receiver(post_delete, sender=Attachment)
def _delete_bytes(instance: Attachment, **kwargs: object) -> None:
    transaction.on_commit(partial(instance.file.storage.delete, instance.file.name or ""))
    if instance.document_id:
        transaction.on_commit(Document.objects.filter(pk=instance.document_id).discard)
