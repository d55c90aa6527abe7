"""Who is calling, and which rows they can reach. Any other row is a 404."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from django.core.cache import cache
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from ninja.security import HttpBearer
from redis import RedisError

from builder.accounts.models import ApiKey, Asker, digest
from builder.accounts.queries import active_key
from builder.gpts.models import GPT
from builder.gpts.queries import load_gpt, may_edit, may_use
from builder.knowledge.models import Document, Store
from runs.api.errors import ApiError, missing
from runs.engine.models import Conversation, Run

ModelT = TypeVar("ModelT", bound=Model)

REQUESTS_A_MINUTE = 20_000


@dataclass(frozen=True)
class ApiCaller:
    key: ApiKey
    # The digest of the name of the person whom the request is for.
    end_user: str = ""

    def naming(self, name: str | None) -> "ApiCaller":
        return replace(self, end_user=digest(name) if name else "")

    def following(self, runs: QuerySet[Run]) -> "ApiCaller":
        """A request that names nobody is for the end user of the newest of the runs before it."""
        if self.end_user:
            return self
        before = runs.order_by("created_at").values_list("end_user", flat=True).last()
        return replace(self, end_user=before or "")

    @property
    def asker(self) -> Asker:
        return Asker.using(self.key, self.end_user)

    @property
    def whole(self) -> bool:
        """A key for one GPT may only use it, and sees what a visitor to its link would."""
        return not self.key.gpt

    def edits(self, gpt: GPT) -> bool:
        return self.whole and may_edit(gpt.pk, self.key.user_id)

    def must_edit(self, gpt: GPT | None, param: str | None = None) -> None:
        """With no GPT: one that is about to be made."""
        what = f"set '{param}'" if param else "change or make one"
        if not self.whole:
            raise ApiError(f"This key may only use one GPT. It cannot {what}.", param, 403)
        if gpt and not self.edits(gpt):
            what = what if param else "change it"
            raise ApiError(f"This GPT is shared with you to use. You cannot {what}.", param, 403)

    @property
    def gpts(self) -> QuerySet[GPT]:
        usable = GPT.objects.usable_by(self.key.user_id).select_related("published")
        return usable.filter(pk=self.key.gpt) if self.key.gpt else usable

    def model(self, pk: str) -> GPT:
        gpt = load_gpt(pk) if self.key.gpt in ("", pk) else None
        if gpt and may_use(gpt.pk, self.key.user_id):
            return gpt
        message = f"The model '{pk[:100]}' does not exist. Give the id of a published GPT."
        raise ApiError(message, "model", 404, "model_not_found")

    @property
    def conversations(self) -> QuerySet[Conversation]:
        kinds = (Conversation.Kind.API, Conversation.Kind.UNSTORED)
        return Conversation.objects.filter(user=self.key.user_id, kind__in=kinds, **self._made)

    def thread(self, pk: str, prefix: str = "thread_") -> Conversation:
        kind = "thread" if prefix == "thread_" else "conversation"
        return find(self.conversations.filter(pk__startswith=prefix), pk, kind)

    @property
    def files(self) -> QuerySet[Document]:
        mine = Document.objects.filter(content__owner=self.key.user_id, **self._made)
        return mine.exclude(purpose="").select_related("content")

    @property
    def stores(self) -> QuerySet[Store]:
        return Store.objects.filter(owner=self.key.user_id, **self._made)

    @property
    def _made(self) -> dict[str, Any]:
        return {} if self.whole else {"made_by": self.key.pk}


class ApiRequest(HttpRequest):
    auth: ApiCaller


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> ApiCaller | None:
        key = active_key(token.strip())
        if not key:
            return None
        if _count_request(key) > REQUESTS_A_MINUTE:
            message = f"A key may make {REQUESTS_A_MINUTE:,} requests a minute."
            raise ApiError(message, None, 429, "rate_limit_exceeded")
        return ApiCaller(key)


def _count_request(key: ApiKey) -> int:
    """While Redis is away, requests go uncounted rather than refused."""
    window = f"requests:{key.pk}:{time.time() // 60}"
    with suppress(RedisError, ValueError):
        return 1 if cache.add(window, 1, 120) else cache.incr(window)
    return 1


def find(rows: QuerySet[ModelT], pk: str, kind: str, param: str | None = None) -> ModelT:
    if row := rows.filter(pk=pk).first():
        return row
    raise missing(kind, pk, param)


def find_all(rows: QuerySet[ModelT], ids: list[str], kind: str, param: str) -> list[ModelT]:
    found = rows.in_bulk(ids)
    if absent := [pk for pk in ids if pk not in found]:
        raise missing(kind, absent[0], param)
    return [found[pk] for pk in dict.fromkeys(ids)]
