"""Admission to a chat: who may talk to which GPT, and the limits on what they send."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from django.core.files import File
from django.db import transaction
from django.utils.translation import gettext as _

from builder.gpts.models import GPT, Link
from builder.gpts.queries import load_gpt, may_edit, may_use, open_link_at
from builder.gpts.spec import Spec
from builder.knowledge import formats
from builder.knowledge.problems import UnreadableFile, explain
from builder.providers.errors import ModelError
from builder.providers.models import Model
from runs.engine import attachments, budget, commands, message_limits, specs
from runs.engine.errors import InvalidMessage
from runs.engine.models import Actor, Conversation, Conversations, Message, Run


class ChatNotFound(Exception):
    """There is no such GPT or link, or it is closed to this actor."""


@dataclass(frozen=True)
class ChatSession:
    """One actor's way into one GPT: signed in, in the editor, or by a link.

    Every message that a person sends goes through one. It knows nothing of HTTP.
    """

    actor: Actor
    gpt: GPT
    # In a preview as a visitor it is a stand-in, so that every rule for visitors applies there too.
    link: Link | None = None
    # The kind of conversation that it holds.
    kind: str = Conversation.Kind.CHAT

    @classmethod
    def signed_in(cls, actor: Actor, gpt_id: str, kind: str) -> Self:
        """For a user who may edit the GPT or, in a plain chat, use it."""
        gpt = load_gpt(gpt_id)
        if not (gpt and actor.user_id):
            raise ChatNotFound
        is_user = kind == Conversation.Kind.CHAT and may_use(gpt.pk, actor.user_id)
        if not (is_user or may_edit(gpt.pk, actor.user_id)):
            raise ChatNotFound
        if kind == Conversation.Kind.VISITOR_PREVIEW:
            return cls(actor, gpt, Link.objects.stand_in(gpt), kind)
        return cls(actor, gpt, kind=kind)

    @classmethod
    def by_link(cls, actor: Actor, token: str) -> Self:
        """For anyone who has the token of an open link."""
        link = open_link_at(token)
        gpt = load_gpt(link.gpt_id) if link else None
        if not (link and gpt):
            raise ChatNotFound
        link.gpt = gpt
        return cls(actor, gpt, link)

    @classmethod
    def continuing(cls, actor: Actor, conversation: Conversation) -> Self:
        """For a conversation that the caller found among those visible to the actor."""
        if not conversation.gpt:
            raise ChatNotFound
        return cls(actor, conversation.gpt, conversation.visited_link, conversation.kind)

    @property
    def is_in_editor(self) -> bool:
        return self.kind in Conversation.IN_EDITOR

    @property
    def is_visitor_preview(self) -> bool:
        return self.kind == Conversation.Kind.VISITOR_PREVIEW

    @property
    def may_edit(self) -> bool:
        return not self.link and may_edit(self.gpt.pk, self.actor.user_id)

    @property
    def profile(self) -> Spec:
        """What anyone may see of the GPT: its name, description, picture and starters."""
        shown = self._spec.model_dump(include={"name", "description", "picture", "starters"})
        if self.is_visitor_preview and not shown["name"]:
            shown["name"] = _("Untitled GPT")
        return Spec(**shown)

    @property
    def max_attachment_bytes(self) -> int:
        if self.kind == Conversation.Kind.CREATE:
            return 0
        if self.link:
            return min(self.link.attach_megabytes * 2**20, formats.MAX_BYTES)
        return formats.MAX_BYTES

    def conversations(self) -> Conversations:
        visible = Conversation.objects.visible_to(self.actor)
        return visible.filter(gpt=self.gpt, link=self._stored_link, kind=self.kind)

    def new_conversation(self) -> Conversation:
        """An unsaved conversation. Its first message saves it."""
        if self.is_visitor_preview:
            # The mark makes this an asker of its own, with none of the builder's rights or permits.
            mark = f"preview {self.actor.user_id}"
            return Conversation(gpt=self.gpt, user=self.actor.user, visitor=mark, kind=self.kind)
        if self.link:
            return Conversation(gpt=self.gpt, link=self.link, visitor=self.actor.visitor)
        return Conversation(gpt=self.gpt, user=self.actor.user, kind=self.kind)

    def send(
        self, conversation: Conversation, text: str, files: "Sequence[File[bytes]]" = ()
    ) -> Run:
        """Adds a message and queues its answer, or stores nothing at all.

        Raises InvalidMessage, LimitExceeded or ConversationBusy, as `edit` and `retry` do.
        """
        self._check_text(text, has_files=bool(files))
        if files and self.kind == Conversation.Kind.CREATE:
            raise InvalidMessage(_("Files cannot be attached here. Add them under Knowledge."))
        attachments.check_room(conversation, [file.size or 0 for file in files])
        uploads = []
        try:
            for file in files:
                uploads.append(self._store(conversation, file))
            with self._admitted():
                return commands.send_message(conversation, text, uploads)
        except BaseException:
            if uploads:
                attachments.discard(uploads)
            raise

    def edit(self, message: Message, text: str) -> Run:
        self._check_text(text, has_files=message.files.exists())
        with self._admitted():
            return commands.edit_message(message, text)

    def retry(self, run: Run) -> Run:
        with self._admitted():
            return commands.retry(run)

    @contextmanager
    def _admitted(self) -> Iterator[None]:
        """The transaction that queues a run, once the link's limits have allowed it."""
        with transaction.atomic():
            if self._stored_link:
                budget.admit(self._stored_link, self.actor)
            yield

    def _check_text(self, text: str, has_files: bool) -> None:
        if not (text or has_files):
            raise InvalidMessage(_("Type a message first."))
        message_limits.check_message(text, by_link=bool(self.link))

    def _store(self, conversation: Conversation, file: "File[bytes]") -> attachments.Upload:
        try:
            return attachments.store(conversation, file, self._model_sees_pictures())
        except UnreadableFile as error:
            raise InvalidMessage(f"{file.name}: {explain(error.problem, error.detail)}") from None

    def _model_sees_pictures(self) -> bool:
        try:
            return Model.objects.resolve(self._spec.model).sees
        except ModelError:
            return False

    @property
    def _stored_link(self) -> Link | None:
        """The link that holds the conversations and pays for them. A stand-in does neither."""
        if self.is_visitor_preview:
            return None
        return self.link

    @property
    def _spec(self) -> Spec:
        version = specs.version_that_answers(self.gpt, self.link, self.kind)
        return version.spec if version else self.gpt.spec
