"""Runs, and the snapshots of drafts that they answer by."""

from typing import TYPE_CHECKING, Any

from django.db import models
from django.utils import timezone
from django.utils.functional import cached_property

from builder.accounts.models import ApiKey, Asker, User
from builder.gpts import spec_changes
from builder.gpts.models import GPT, Version
from builder.gpts.spec import FORMAT, Spec
from builder.lib.fields import OrderedJSONField
from builder.lib.ids import id_field
from runs.engine.models.conversations import Conversation, Message
from runs.engine.options import RunOptions

if TYPE_CHECKING:
    from runs.engine.models.sources import Source
    from runs.engine.models.steps import Step


class Snapshot(models.Model):
    """A spec that is no version, such as a draft as it was when a preview used it."""

    # The digest of the other fields.
    id = models.CharField(primary_key=True, max_length=64)
    gpt = models.ForeignKey(GPT, models.CASCADE, null=True, related_name="+")
    # The version that the changes apply to. With none, the changes are the whole spec.
    base = models.ForeignKey(Version, models.CASCADE, null=True, related_name="+")
    changes = OrderedJSONField()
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
        # A budget, a full disk or lost access ended it. Unlike a failure's, its error is public.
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
    changes = OrderedJSONField(default=dict)
    # Only in a check: by name, what tools return in place of having side effects.
    replies = OrderedJSONField(null=True)
    # The API key that pays for it.
    key = models.ForeignKey(ApiKey, models.SET_NULL, null=True, related_name="+")
    # Whether that key asks for itself or for an end user, and so not as its owner.
    key_asks = models.BooleanField(default=False)
    end_user = models.CharField(max_length=64, blank=True)
    # Read them as `options`.
    stored_options = OrderedJSONField(default=dict, db_column="frozen_terms")
    extra = OrderedJSONField(default=dict)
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
        return RunOptions.model_validate(self.stored_options)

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
