from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from django.db import models, transaction
from django.db.models import Q
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone

from builder import sql
from builder.accounts.models import ApiKey, Asker, Made, User
from builder.flows.ladder import SEARCH_KNOWLEDGE, WEB_SEARCH
from builder.gpts import changes
from builder.gpts.models import GPT, Link, Version
from builder.gpts.spec import FORMAT, Spec
from builder.ids import id_field
from builder.knowledge.models import Document
from builder.lib.fields import OrderedJSONField
from builder.providers.turns import Turn
from runs.engine.terms import Terms
from runs.tools.tool import Result


@dataclass(frozen=True)
class Actor:
    """The askers that a browser can be: an account, a visitor (by digest), or both."""

    user: User | None = None
    visitor: str = ""


class Conversations(models.QuerySet["Conversation"]):
    def readable_by(self, actor: Actor) -> "Conversations":
        """Those that are visible, and a person's chats with GPTs that are closed to them now."""
        visible = self.visible_to(actor)
        if not actor.user:
            return visible
        return visible | self.filter(user=actor.user, kind=Conversation.Kind.CHAT)

    def visible_to(self, actor: Actor) -> "Conversations":
        """Those that can be carried on."""
        mine = Q(pk__in=[])
        if actor.user:
            gpts = GPT.objects.usable_by(actor.user.pk).values("pk")
            drafts = Q(gpt__in=GPT.objects.editable_by(actor.user).values("pk"))
            mine |= Q(user=actor.user) & (drafts | Q(gpt__in=gpts, kind=Conversation.Kind.CHAT))
        if actor.visitor:
            mine |= Q(visitor=actor.visitor, link__in=Link.objects.open())
        return self.filter(mine)


def unless_chat(collector: Any, field: Any, conversations: Any, using: str) -> None:
    """When a GPT is deleted, its conversations go too, apart from signed-in people's chats."""
    models.SET_NULL(collector, field, conversations.filter(SIGNED_IN_CHAT), using)
    models.CASCADE(collector, field, conversations.exclude(SIGNED_IN_CHAT), using)


class Conversation(Made):
    class Kind(models.TextChoices):
        CHAT = "chat"
        PREVIEW = "preview"
        CREATE = "create"
        CHECK = "check"
        API = "api"
        # For an API call that is not to be stored.
        PASSING = "passing"

    id = id_field("thread_")
    user = models.ForeignKey(User, models.CASCADE, null=True)
    visitor = models.CharField(max_length=64, blank=True, db_index=True)
    # Whom the chat page addresses. Each run records which GPT it was that answered.
    gpt = models.ForeignKey(GPT, unless_chat, null=True)
    link = models.ForeignKey(Link, models.CASCADE, null=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.CHAT)
    title = models.CharField(max_length=200)
    # Here, in a message and in a run: what the API was given, and gives back.
    extra = OrderedJSONField(default=dict)
    # The last message of the branch that is shown.
    leaf = models.ForeignKey("Message", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    objects = Conversations.as_manager()

    class Meta:
        indexes = [models.Index(fields=["user", "-updated_at"]), models.Index(fields=["kind"])]

    @property
    def preview(self) -> bool:
        """Whether it is held in the editor."""
        return self.kind in (self.Kind.PREVIEW, self.Kind.CREATE)

    @property
    def asker(self) -> Asker:
        """Who asks on its page. Through the API, each run says who asks."""
        return Asker(self.user_id, self.visitor)

    def is_visible_to(self, actor: Actor) -> bool:
        """As `visible_to`, with a short cut for a visitor."""
        if self.link_id and self.visitor and self.visitor == actor.visitor:
            return bool(Link.objects.if_open(self.link_id))
        return Conversation.objects.visible_to(actor).contains(self)

    def may_edit(self, gpt_id: str | None) -> bool:
        """Whether its person may. Each GPT is looked up once, however many runs it has here."""
        known: dict[str | None, bool] = vars(self).setdefault("_may_edit", {})
        if self.user_id and gpt_id not in known:
            known[gpt_id] = GPT.objects.editable_by(self.user_id).filter(pk=gpt_id or "").exists()
        return known.get(gpt_id, False)


SIGNED_IN_CHAT = Q(kind=Conversation.Kind.CHAT, link=None)


class Message(models.Model):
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
    extra = OrderedJSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def has_run(self) -> bool:
        """An answer that was given to us, as in a check's earlier turns, has none."""
        return hasattr(self, "run")


class Snapshot(models.Model):
    """A spec that is no version, such as a draft as it was when a preview used it."""

    # The digest of its other fields.
    id = models.CharField(primary_key=True, max_length=64)
    gpt = models.ForeignKey(GPT, models.CASCADE, null=True, related_name="+")
    # What it differs from. With none, the changes are the whole spec.
    base = models.ForeignKey(Version, models.CASCADE, null=True, related_name="+")
    changes = OrderedJSONField()
    format = models.PositiveSmallIntegerField(default=FORMAT)

    @property
    def frozen(self) -> dict[str, Any]:
        base = self.base.frozen if self.base else {"format": self.format}
        return changes.applied(base, self.changes)


class Run(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        DONE = "done"
        STOPPED = "stopped"
        FAILED = "failed"
        # A budget or a full disk ended it. Unlike a failure's, its message is for anyone.
        LIMITED = "limited"

    WORKING = (Status.QUEUED, Status.RUNNING)
    OPEN = (*WORKING, Status.WAITING)

    id = id_field("run_")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="runs")
    answer = models.OneToOneField(Message, models.CASCADE, related_name="run")
    # Whose secrets it uses.
    owner = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    gpt = models.ForeignKey(GPT, models.SET_NULL, null=True, related_name="+")
    # Its spec is the snapshot or else the version, with the changes that its request made.
    version = models.ForeignKey(Version, models.SET_NULL, null=True, related_name="+")
    snapshot = models.ForeignKey(Snapshot, models.SET_NULL, null=True, related_name="+")
    changes = OrderedJSONField(default=dict)
    # For a check, as in `Setting`.
    replies = OrderedJSONField(null=True)
    # The API key that pays for it.
    key = models.ForeignKey(ApiKey, models.SET_NULL, null=True, related_name="+")
    # Whether that key asks for itself or for an end user, and so not as its owner.
    key_asks = models.BooleanField(default=False)
    end_user = models.CharField(max_length=64, blank=True)
    frozen_terms = OrderedJSONField(default=dict)
    extra = OrderedJSONField(default=dict)
    language = models.CharField(max_length=20)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    error = models.TextField(blank=True)
    cited = models.ManyToManyField("Source", related_name="citing")
    # A thumb: 1 for up, -1 for down.
    rating = models.SmallIntegerField(default=0)
    stop_requested = models.BooleanField(default=False)
    # Raised by each worker that claims the run; writes under an older one are refused.
    epoch = models.PositiveIntegerField(default=0)
    # When the sweep should send it to a worker again. For a running run, the end of its lease.
    due_at = models.DateTimeField(null=True, db_index=True)
    recoveries = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    @cached_property
    def spec(self) -> Spec:
        """It is empty once the GPT is deleted, unless the run is of the owner's own thread."""
        if self.version_id and not Run.version.is_cached(self):
            self.version = sql.first(Version, "id = %s", self.version_id)
        if not (stored := self.snapshot or self.version):
            return Spec()
        return Spec.model_validate(changes.applied(stored.frozen, self.changes) | {"checks": []})

    @property
    def asker(self) -> Asker | None:
        """None once the key that asked is revoked."""
        if not self.key_asks:
            return self.conversation.asker
        if not self.key_id:
            return None
        return Asker(self.conversation.user_id, api_key_id=self.key_id, end_user=self.end_user)

    @cached_property
    def terms(self) -> Terms:
        return Terms.model_validate(self.frozen_terms)

    @property
    def working(self) -> bool:
        return self.status in self.WORKING


class Step(models.Model):
    """The journal, the trace, the scratchpad and the record of usage."""

    class Kind(models.TextChoices):
        MODEL = "model"
        SUMMARY = "summary"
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
    place = models.TextField()
    # For a step of another GPT that this one called: how deep it lies, and whose it is.
    depth = models.PositiveSmallIntegerField(default=0)
    version = models.ForeignKey(Version, models.SET_NULL, null=True, related_name="+")
    # As in `Origin`.
    label = models.CharField(max_length=64, blank=True)
    by_model = models.BooleanField(default=False)
    # Whether what the model writes is the answer.
    speaks = models.BooleanField(default=False)
    # The digests of the pieces that the model was sent.
    sent = OrderedJSONField(default=list)
    position = models.PositiveIntegerField()
    kind = models.CharField(max_length=10, choices=Kind)
    status = models.CharField(max_length=10, choices=Status)
    # The model's label, or the tool's title. The next three are the tool's too.
    name = models.TextField()
    target = models.TextField(blank=True)
    function = models.CharField(max_length=40, blank=True)
    permit = models.CharField(max_length=64, blank=True)
    arguments = OrderedJSONField(null=True)
    # A Turn or a Result.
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
    def turn(self) -> Turn:
        return Turn.model_validate(self.output or {})

    @property
    def result(self) -> Result:
        return Result.model_validate(self.output or {"text": ""})

    @property
    def plain(self) -> str:
        """A tool's result, for a person or a rule. Of a search, it is the best few passages."""
        if self.target or self.name not in (SEARCH_KNOWLEDGE, WEB_SEARCH, "browse"):
            return self.result.text
        best = [source for source in self.sources.all() if source.number][:3]
        return "\n\n---\n\n".join(f"{source.text}\n\n[{source.number}]" for source in best)

    @property
    def told(self) -> str:
        """What a tool's step tells the model."""
        sources = list(self.sources.all())
        cite = (
            f"Cite what you use by its number, as in [{sources[0].number}]."
            if sources and sources[0].number
            else ""
        )
        return "\n\n".join(filter(None, [self.result.text, cite, *(s.quoted for s in sources)]))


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


class Source(models.Model):
    """What a step found, with the fields of `Found`. Only one with a number can be cited."""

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

    @property
    def quoted(self) -> str:
        page = f"{'slide' if self.is_slide else 'page'} {self.page}" if self.page else ""
        label, rows = self.label and f"printed as {self.label}", self.rows and f"rows {self.rows}"
        place = ", ".join(
            filter(None, [self.name, self.url and f"<{self.url}>", page, label, self.heading, rows])
        )
        return f"[{self.number}] {place}:\n{self.text}" if self.number else self.text


class Attachment(models.Model):
    """A file of a conversation, with the fields of `Stored`."""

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


# Conversations are deleted by cascades from GPTs and users, which know nothing of this package.
@receiver(post_delete, sender=Attachment)
def _delete_bytes(instance: Attachment, **kwargs: object) -> None:
    transaction.on_commit(partial(instance.file.storage.delete, instance.file.name or ""))
    if instance.document_id:
        transaction.on_commit(Document.objects.filter(pk=instance.document_id).discard)
