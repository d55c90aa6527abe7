"""Vector stores, their files and batches, and search."""

from typing import Annotated, Any, Literal

from django.db import transaction
from django.db.models import Count, Sum
from ninja import Query, Router
from pydantic import Field

from builder.knowledge.filters import Filter
from builder.knowledge.models import Batch, Member, Members, Store
from builder.knowledge.search import search
from builder.knowledge.stores import documents_in
from runs.api import resources, tools
from runs.api.auth import ApiRequest, find, find_all
from runs.api.errors import ApiError, missing
from runs.api.resources import Chunking, FileIds
from runs.api.schemas import Body, Json, Name, Paging, Text, WithMetadata, deleted, seconds

Status = Literal["in_progress", "completed", "failed", "cancelled"]
Attributes = Annotated[dict[Name, Text | bool | int | float], Field(max_length=16)]

router = Router()


class Expiry(Body):
    anchor: Literal["last_active_at"]
    days: int = Field(ge=1, le=365)


class StoreChange(WithMetadata):
    name: str = Field("", max_length=256)
    expires_after: Expiry | None = None

    @classmethod
    def clears(cls) -> set[str]:
        return {"expires_after"}


class NewVectorStore(StoreChange, resources.NewStore):
    description: str = Field("", max_length=512)


class WithAttributes(Body):
    attributes: Attributes = {}


class NewMember(WithAttributes):
    file_id: str
    chunking_strategy: Chunking | None = None


class NewBatch(WithAttributes):
    file_ids: FileIds = []
    files: list[NewMember] = Field([], max_length=10_000)
    chunking_strategy: Chunking | None = None


class StoreSearch(tools.SearchOptions):
    query: str | Annotated[list[str], Field(min_length=1, max_length=10)]
    filters: Filter | None = None
    max_num_results: int = Field(10, ge=1, le=50)
    rewrite_query: Literal[False] = False


@router.post("/vector_stores")
@transaction.atomic
def create_store(request: ApiRequest, body: NewVectorStore) -> Json:
    days = body.expires_after and body.expires_after.days
    about = body.given("name", "description")
    return _store(resources.make_store(request.auth, body, idle_days=days, **about))


@router.get("/vector_stores")
def list_stores(request: ApiRequest, paging: Query[Paging]) -> Json:
    return paging.of_rows(request.auth.stores, _store)


@router.get("/vector_stores/{store_id}")
def get_store(request: ApiRequest, store_id: str) -> Json:
    return _store(_find(request, store_id))


@router.post("/vector_stores/{store_id}")
@transaction.atomic
def update_store(request: ApiRequest, store_id: str, body: StoreChange) -> Json:
    store = _find(request, store_id)
    vars(store).update(body.given("name", "metadata"))
    if body.has("expires_after"):
        store.idle_days = body.expires_after.days if body.expires_after else None
    store.save()
    return _store(store)


@router.delete("/vector_stores/{store_id}")
def delete_store(request: ApiRequest, store_id: str) -> Json:
    _find(request, store_id).delete()
    return deleted(store_id, "vector_store.deleted")


@router.post("/vector_stores/{store_id}/search")
def search_store(request: ApiRequest, store_id: str, body: StoreSearch) -> Json:
    store = _find(request, store_id)
    tools.check_fresh([store_id])
    documents = documents_in([store_id], [store.owner_id], body.filters)
    queries = [body.query] if isinstance(body.query, str) else body.query
    hits = [hit for query in queries for hit in search(documents, query, body.max_num_results)]
    if len(queries) > 1:
        hits.sort(key=lambda hit: -hit.score)
    best: dict[int, Any] = {}
    for hit in hits:
        if hit.share >= body.ranking_options.score_threshold:
            best.setdefault(hit.passage.pk, hit)
    members = store.members.filter(document__in=[hit.document for hit in best.values()])
    attributes = dict(members.values_list("document", "attributes"))
    data = [
        {
            "file_id": hit.document.pk,
            "filename": hit.document.name,
            "score": hit.share,
            "attributes": attributes.get(hit.document.pk, {}),
            "content": [{"type": "text", "text": hit.passage.text}],
        }
        for hit in list(best.values())[: body.max_num_results]
    ]
    return _whole("vector_store.search_results.page", data) | {"search_query": queries}


@router.post("/vector_stores/{store_id}/files")
@transaction.atomic
def add_store_file(request: ApiRequest, store_id: str, body: NewMember) -> Json:
    file = find(request.auth.files, body.file_id, "file", "file_id")
    resources.fill(_find(request, store_id), {file: body.attributes})
    return get_store_file(request, store_id, file.pk)


@router.get("/vector_stores/{store_id}/files")
def list_store_files(
    request: ApiRequest, store_id: str, paging: Query[Paging], filter: Status | None = None
) -> Json:
    return _list(_find(request, store_id).members.all(), paging, filter)


@router.get("/vector_stores/{store_id}/files/{file_id}")
def get_store_file(request: ApiRequest, store_id: str, file_id: str) -> Json:
    return _member(_find_member(request, store_id, file_id))


@router.post("/vector_stores/{store_id}/files/{file_id}")
def update_store_file(
    request: ApiRequest, store_id: str, file_id: str, body: WithAttributes
) -> Json:
    member = _find_member(request, store_id, file_id)
    member.attributes = body.attributes
    member.save(update_fields=["attributes"])
    return _member(member)


@router.delete("/vector_stores/{store_id}/files/{file_id}")
def remove_store_file(request: ApiRequest, store_id: str, file_id: str) -> Json:
    _find_member(request, store_id, file_id).delete()
    return deleted(file_id, "vector_store.file.deleted")


@router.get("/vector_stores/{store_id}/files/{file_id}/content")
def get_store_file_content(request: ApiRequest, store_id: str, file_id: str) -> Json:
    passages = _find_member(request, store_id, file_id).document.content.passages.order_by("pk")
    data = [{"type": "text", "text": text} for text in passages.values_list("text", flat=True)]
    return _whole("vector_store.file_content.page", data)


@router.post("/vector_stores/{store_id}/file_batches")
@transaction.atomic
def create_batch(request: ApiRequest, store_id: str, body: NewBatch) -> Json:
    store = _find(request, store_id)
    wanted = dict.fromkeys(body.file_ids, body.attributes) | {
        f.file_id: f.attributes for f in body.files
    }
    if not wanted:
        raise ApiError("Give 'file_ids' or 'files'.", "file_ids")
    files = find_all(request.auth.files, list(wanted), "file", "file_ids")
    resources.fill(store, {f: wanted[f.pk] for f in files}, batch := store.batches.create())
    return _batch(batch)


@router.get("/vector_stores/{store_id}/file_batches/{batch_id}")
def get_batch(request: ApiRequest, store_id: str, batch_id: str) -> Json:
    return _batch(_find_batch(request, store_id, batch_id))


@router.post("/vector_stores/{store_id}/file_batches/{batch_id}/cancel")
@transaction.atomic
def cancel_batch(request: ApiRequest, store_id: str, batch_id: str) -> Json:
    batch = _find_batch(request, store_id, batch_id)
    if _with_status(batch.members.all(), "in_progress").update(cancelled=True):
        batch.cancelled = True
        batch.save()
    return _batch(batch)


@router.get("/vector_stores/{store_id}/file_batches/{batch_id}/files")
def list_batch_files(
    request: ApiRequest,
    store_id: str,
    batch_id: str,
    paging: Query[Paging],
    filter: Status | None = None,
) -> Json:
    return _list(_find_batch(request, store_id, batch_id).members.all(), paging, filter)


def _find(request: ApiRequest, pk: str) -> Store:
    return find(request.auth.stores, pk, "vector store")


def _find_batch(request: ApiRequest, store_id: str, pk: str) -> Batch:
    return find(_find(request, store_id).batches.all(), pk, "file batch")


def _find_member(request: ApiRequest, store_id: str, file_id: str) -> Member:
    if member := _with_status(_find(request, store_id).members.filter(document=file_id)).first():
        return member
    raise missing("file", file_id)


def _with_status(members: Any, status: Status | None = None) -> Members:
    rows: Members = members.with_status().select_related("document__content")
    return rows.filter(**{"status": status} if status else {})


def _list(members: Any, paging: Paging, status: Status | None) -> Json:
    return paging.of_rows(_with_status(members, status), _member, "document_id")


def _counts(members: Any) -> dict[str, int]:
    found = dict(members.with_status().values_list("status").annotate(count=Count("pk")))
    counts = {s: found.get(s, 0) for s in ("in_progress", "completed", "failed", "cancelled")}
    return counts | {"total": sum(counts.values())}


def _store(store: Store) -> Json:
    counts = _counts(store.members.all())
    expiry = {"anchor": "last_active_at", "days": store.idle_days}
    status = "in_progress" if counts["in_progress"] else "completed"
    return {
        "id": store.pk,
        "object": "vector_store",
        "name": store.name,
        "description": store.description or None,
        "metadata": store.metadata,
        "status": "expired" if store.expired else status,
        "file_counts": counts,
        **store.members.aggregate(usage_bytes=Sum("document__content__size", default=0)),
        "created_at": seconds(store.created_at),
        "last_active_at": seconds(store.used_at),
        "expires_after": expiry if store.idle_days else None,
        "expires_at": seconds(store.expires_at),
    }


def _member(member: Any) -> Json:
    content = member.document.content
    return {
        "id": member.document_id,
        "object": "vector_store.file",
        "vector_store_id": member.store_id,
        "status": member.status,
        "last_error": {"code": "invalid_file", "message": content.why} if content.failed else None,
        "usage_bytes": content.size,
        "attributes": member.attributes,
        "chunking_strategy": {"type": "other"},
        "created_at": seconds(member.created_at),
    }


def _batch(batch: Batch) -> Json:
    counts = _counts(batch.members.all())
    status = "in_progress" if counts["in_progress"] else "completed"
    return {
        "id": batch.pk,
        "object": "vector_store.files_batch",
        "vector_store_id": batch.store_id,
        "status": "cancelled" if batch.cancelled else status,
        "file_counts": counts,
        "created_at": seconds(batch.created_at),
    }


def _whole(kind: str, data: list[Json]) -> Json:
    return {"object": kind, "data": data, "has_more": False, "next_page": None}
