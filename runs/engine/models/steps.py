"""The steps of a run."""

from typing import TYPE_CHECKING

from django.db import models
from django.utils.functional import cached_property

from builder.gpts.models import Version
from builder.lib.fields import OrderedJSONField
from builder.lib.ids import id_field
from builder.providers.types import ModelResponse
from runs.engine.models.runs import Run
from runs.tools.base import ToolKind, ToolResult

if TYPE_CHECKING:
    from runs.engine.models.attachments import Attachment
    from runs.engine.models.sources import Source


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
        NEEDS_APPROVAL = "waiting", "Waiting"
        NEEDS_RESULT = "asked", "Asked"
        NEEDS_SIGN_IN = "sign_in", "Sign In"
        # The call's outcome is not known, and a person must say whether to send it again.
        UNKNOWN = "unknown"
        ALLOWED = "allowed"
        STARTED = "started"
        DONE = "done"
        FAILED = "failed"
        DENIED = "denied"
        CANCELLED = "cancelled"

    # A step with one of these waits for the asker.
    WAITING = (Status.NEEDS_APPROVAL, Status.NEEDS_RESULT, Status.NEEDS_SIGN_IN, Status.UNKNOWN)
    OPEN = (*WAITING, Status.ALLOWED, Status.STARTED)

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
    sent = OrderedJSONField(default=list)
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
    arguments = OrderedJSONField(null=True)
    # A `ModelResponse` or a `ToolResult`.
    output = OrderedJSONField(null=True)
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
        return ModelResponse.model_validate((self.output or {}) | {"model": self.name})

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
