"""Who is calling, and which rows they can reach. Any other row is a 404."""

from dataclasses import dataclass, replace
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja.security import HttpBearer

from builder.accounts.models import ApiKey, Asker, digest
from builder.accounts.queries import active_key
from builder.gpts.models import GPT
from builder.gpts.queries import load_gpt, may_edit, may_use
from builder.knowledge.models import Collection, Document
from runs.api import rate_limit
from runs.api.errors import ApiError
from runs.api.ids import ConversationType
from runs.api.lookup import find, find_all
from runs.api.models import Response
from runs.engine.models import Conversation, Run


@dataclass(frozen=True)
class ApiCaller:
    """The key that a request came with, and the end user whom the request is for."""

    key: ApiKey
    # The digest of the end user's name.
    end_user: str = ""

    def for_end_user(self, name: str | None) -> "ApiCaller":
        return replace(self, end_user=digest(name) if name else "")

    def inheriting_end_user(self, earlier_runs: QuerySet[Run]) -> "ApiCaller":
        """A request that names nobody is for the end user of the newest of the runs before it."""
        if self.end_user:
            return self
        end_user = earlier_runs.order_by("created_at").values_list("end_user", flat=True).last()
        return replace(self, end_user=end_user or "")

    @property
    def asker(self) -> Asker:
        return Asker.using(self.key, self.end_user)

    @property
    def is_unrestricted(self) -> bool:
        """Whether the key opens everything of its user's.

        A key for one GPT may only use it, and sees what a visitor to its link would.
        """
        return not self.key.gpt

    def can_edit(self, gpt: GPT) -> bool:
        return self.is_unrestricted and may_edit(gpt.pk, self.key.user_id)

    def check_unrestricted(self, param: str | None = None) -> None:
        """Refuses a key for one GPT. `param` is the field that it tried to set, if any."""
        if not self.is_unrestricted:
            action = f"set '{param}'" if param else "change or make one"
            message = f"This key may only use one GPT. It cannot {action}."
            raise ApiError(message, param, status=403)

    def check_can_edit(self, gpt: GPT, param: str | None = None) -> None:
        self.check_unrestricted(param)
        if not self.can_edit(gpt):
            action = f"set '{param}'" if param else "change it"
            message = f"This GPT is shared with you to use. You cannot {action}."
            raise ApiError(message, param, status=403)

    @property
    def gpts(self) -> QuerySet[GPT]:
        usable = GPT.objects.usable_by(self.key.user_id).select_related("published")
        if self.is_unrestricted:
            return usable
        return usable.filter(pk=self.key.gpt)

    def find_model(self, pk: str) -> GPT:
        """The GPT that a request names as its `model`."""
        if self.is_unrestricted or self.key.gpt == pk:
            gpt = load_gpt(pk)
            if gpt and may_use(gpt.pk, self.key.user_id):
                return gpt
        message = f"The model '{pk[:100]}' does not exist. Give the id of a published GPT."
        raise ApiError(message, "model", status=404, code="model_not_found")

    @property
    def conversations(self) -> QuerySet[Conversation]:
        """The caller's conversations of every `ConversationType`, stored or not."""
        kinds = (Conversation.Kind.API, Conversation.Kind.UNSTORED)
        return Conversation.objects.filter(
            user=self.key.user_id, kind__in=kinds, **self._key_filter
        )

    @property
    def stored_conversations(self) -> QuerySet[Conversation]:
        return self.conversations.filter(kind=Conversation.Kind.API)

    @property
    def conversations_except_threads(self) -> QuerySet[Conversation]:
        return self.conversations.exclude(pk__startswith=ConversationType.THREAD.value)

    def find_thread(self, pk: str) -> Conversation:
        return find(self._of_type(ConversationType.THREAD), pk, "thread")

    def find_conversation(self, pk: str) -> Conversation:
        return find(self._of_type(ConversationType.CONVERSATION), pk, "conversation")

    def find_response(self, pk: str, param: str | None = None) -> Response:
        responses = Response.objects.filter(run__conversation__in=self.stored_conversations)
        return find(responses, pk, "response", param)

    @property
    def files(self) -> QuerySet[Document]:
        """The files that were uploaded through the API, which alone have a purpose."""
        owned = Document.objects.filter(content__owner=self.key.user_id, **self._key_filter)
        return owned.exclude(purpose="").select_related("content")

    def find_files(self, ids: list[str]) -> list[Document]:
        return find_all(self.files, ids, "file", "file_ids")

    @property
    def stores(self) -> QuerySet[Collection]:
        """The collections that the caller may read and search."""
        if self.is_unrestricted:
            return Collection.objects.usable_by(self.key.user_id)
        return Collection.objects.filter(owner=self.key.user_id, **self._key_filter)

    def find_store_to_change(self, pk: str) -> Collection:
        store = find(self.stores, pk, "vector store")
        if not Collection.objects.editable_by(self.key.user_id).filter(pk=pk).exists():
            message = "This vector store is shared with you to use. You cannot change it."
            raise ApiError(message, status=403)
        return store

    def _of_type(self, conversation_type: ConversationType) -> QuerySet[Conversation]:
        return self.conversations.filter(pk__startswith=conversation_type.value)

    @property
    def _key_filter(self) -> dict[str, Any]:
        """A key for one GPT reaches only the rows that it made."""
        if self.is_unrestricted:
            return {}
        return {"made_by": self.key.pk}


class ApiRequest(HttpRequest):
    """A request whose key has been accepted."""

    auth: ApiCaller


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> ApiCaller | None:
        key = active_key(token.strip())
        if not key:
            return None
        rate_limit.check(key)
        return ApiCaller(key)
