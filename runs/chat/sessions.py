"""The ways to chat with a GPT: signed in, in the editor, or by a link."""

from dataclasses import dataclass

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse

from builder.gpts.models import GPT, Link
from builder.gpts.spec import Spec
from builder.knowledge.formats import MAX_BYTES
from builder.providers.errors import ModelError
from builder.providers.models import Model
from runs.chat import visitors
from runs.engine.models import Actor, Conversation, Conversations


@dataclass(frozen=True)
class ChatSession:
    actor: Actor
    gpt: GPT
    link: Link | None = None
    kind: str = Conversation.Kind.CHAT

    @classmethod
    def own(cls, request: HttpRequest, pk: str, kind: str) -> "ChatSession":
        actor = visitors.actor(request)
        assert actor.user
        if (gpt := GPT.objects.with_version(pk)) and gpt.owner_id == actor.user.pk:
            return cls(actor, gpt, kind=kind)
        gpts = GPT.objects.editable_by(actor.user)
        if kind == Conversation.Kind.CHAT:
            gpts |= GPT.objects.usable_by(actor.user.pk)
        return cls(actor, get_object_or_404(gpts, pk=pk), kind=kind)

    @classmethod
    def linked(cls, request: HttpRequest, token: str) -> "ChatSession":
        link = Link.objects.open_at(token)
        if not (link and (gpt := GPT.objects.with_version(link.gpt_id))):
            raise Http404
        link.gpt = gpt
        return cls(visitors.actor(request), gpt, link)

    @classmethod
    def of(cls, request: HttpRequest, conversation: Conversation) -> "ChatSession":
        if not conversation.gpt:
            raise Http404
        actor = visitors.actor(request)
        return cls(actor, conversation.gpt, conversation.link, conversation.kind)

    @property
    def preview(self) -> bool:
        return self.kind in (Conversation.Kind.PREVIEW, Conversation.Kind.CREATE)

    @property
    def may_edit(self) -> bool:
        return not self.link and self.gpt.may_edit(self.actor.user.pk if self.actor.user else None)

    @property
    def _spec(self) -> Spec:
        version = (self.link.version if self.link else None) or self.gpt.published
        return self.gpt.spec if self.preview or not version else version.spec

    @property
    def model_sees(self) -> bool:
        try:
            return Model.objects.resolve(self._spec.model).sees
        except ModelError:
            return False

    @property
    def attach_bytes(self) -> int:
        if self.kind == Conversation.Kind.CREATE:
            return 0
        return min(self.link.attach_megabytes * 2**20, MAX_BYTES) if self.link else MAX_BYTES

    @property
    def face(self) -> Spec:
        """What is shown of the GPT before it has said anything."""
        return Spec(**self._spec.model_dump(include={"name", "description", "picture", "starters"}))

    @property
    def path(self) -> str:
        """Where a new conversation starts."""
        if self.link:
            return self.link.path
        return reverse(self.kind if self.preview else "chat", args=[self.gpt.pk])

    @property
    def personal_path(self) -> str:
        if self.link:
            return reverse("shared_personal", args=[self.link.token])
        return reverse("personal", args=[self.gpt.pk])

    def conversations(self) -> Conversations:
        visible = Conversation.objects.visible_to(self.actor)
        return visible.filter(gpt=self.gpt, link=self.link, kind=self.kind)

    def new_conversation(self) -> Conversation:
        if self.link:
            return Conversation(gpt=self.gpt, link=self.link, visitor=self.actor.visitor)
        return Conversation(gpt=self.gpt, user=self.actor.user, kind=self.kind)
