"""Conversations and their messages, and who may see them."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.functional import cached_property

from builder.accounts.models import Asker, MadeByKey, User
from builder.gpts.models import GPT, Link
from builder.gpts.queries import may_edit
from builder.ledger.models import today
from builder.lib.fields import OrderedJSONField
from builder.lib.ids import id_field

if TYPE_CHECKING:
    from runs.engine.models.attachments import Attachment
    from runs.engine.models.runs import Run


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
            # In this order, SQLite looks up the link only for the visitor's own rows.
            allowed |= Q(visitor=visitor) & Q(link_is_open)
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
        # A builder's chat with the draft, under the rules for a link's visitor.
        VISITOR_PREVIEW = "as_visitor"
        CHECK = "check"
        API = "api"
        # For an API call that is not to be stored. It is deleted soon after its answer.
        UNSTORED = "passing", "Passing"

    IN_EDITOR = (Kind.PREVIEW, Kind.CREATE)
    WITH_DRAFT = (*IN_EDITOR, Kind.VISITOR_PREVIEW)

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
    def is_new(self) -> bool:
        """Whether it is yet to be saved, which its first message does."""
        return self._state.adding

    @property
    def is_in_editor(self) -> bool:
        return self.kind in self.IN_EDITOR

    @property
    def is_visitor_preview(self) -> bool:
        return self.kind == self.Kind.VISITOR_PREVIEW

    @cached_property
    def visited_link(self) -> Link | None:
        """The link whose rules apply: its own or, in a preview as a visitor, a stand-in."""
        if self.is_visitor_preview and self.gpt:
            return Link.objects.stand_in(self.gpt)
        return self.link

    @property
    def asker(self) -> Asker:
        """Who asks on this conversation's page. Through the API, each run says who asks."""
        return Asker(self.user_id, self.visitor)

    def user_may_edit(self, gpt_id: str | None) -> bool:
        """Whether whoever asks here may edit a GPT. Each GPT is looked up only once."""
        if gpt_id not in self._editable:
            self._editable[gpt_id] = may_edit(gpt_id, self.asker.person_id)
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
    extra = OrderedJSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    # `queries.load_branch` fills these two in for a whole branch at once.
    @cached_property
    def run_or_none(self) -> "Run | None":
        """The run that wrote this answer. One that was given to us, as in a check, has none."""
        return getattr(self, "run", None)

    @cached_property
    def file_list(self) -> list["Attachment"]:
        return list(self.files.all())
