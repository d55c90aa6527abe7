"""Vector stores, their files and batches, and search."""

from dataclasses import replace
from typing import Any

from django.db import transaction
from ninja import Query, Router

from builder.gpts import cleanup
from builder.knowledge import members
from builder.knowledge.models import Batch, Collection, Member, Members, Passage
from builder.knowledge.search import Hit, search
from builder.knowledge.stores import documents_in
from runs.api import resources, store_files
from runs.api.auth import ApiRequest
from runs.api.bodies.stores import (
    NewBatch,
    NewMember,
    NewVectorStore,
    StoreChange,
    StoreSearch,
    WithAttributes,
)
from runs.api.errors import ApiError, not_found
from runs.api.lookup import find
from runs.api.objects.files import (
    FileStatus,
    batch_object,
    search_result_object,
    single_page_object,
    store_file_object,
    store_object,
)
from runs.api.paging import Paging
from runs.api.schemas import Json, deleted_object

router = Router()


@router.post("/vector_stores")
@transaction.atomic
def create_store(request: ApiRequest, body: NewVectorStore) -> Json:
    idle_days = body.expires_after.days if body.expires_after else None
    fields = body.as_sent("name", "description")
    return store_object(resources.create_store(request.auth, body, idle_days=idle_days, **fields))


@router.get("/vector_stores")
def list_stores(request: ApiRequest, paging: Query[Paging]) -> Json:
    return paging.of_rows(request.auth.stores, store_object)


@router.get("/vector_stores/{store_id}")
def get_store(request: ApiRequest, store_id: str) -> Json:
    return store_object(_find_store(request, store_id))


@router.post("/vector_stores/{store_id}")
@transaction.atomic
def update_store(request: ApiRequest, store_id: str, body: StoreChange) -> Json:
    store = request.auth.find_store_to_change(store_id)
    if body.has("name"):
        store.name = body.name
    if body.has("metadata"):
        store.metadata = body.metadata
    if body.has("expires_after"):
        store.idle_days = body.expires_after.days if body.expires_after else None
    store.save(update_fields=["name", "metadata", "idle_days"])
    return store_object(store)


@router.delete("/vector_stores/{store_id}")
def delete_store(request: ApiRequest, store_id: str) -> Json:
    store = _find_store(request, store_id)
    if store.owner_id != request.auth.key.user_id:
        raise ApiError("Only its owner can delete a vector store.", status=403)
    cleanup.delete_collection(store)
    return deleted_object(store_id, "vector_store.deleted")


@router.post("/vector_stores/{store_id}/search")
def search_store(request: ApiRequest, store_id: str, body: StoreSearch) -> Json:
    store = _find_store(request, store_id)
    resources.check_not_expired([store_id])
    hits = _best_hits(store, body)
    found = store.members.filter(document__in=[hit.document for hit in hits])
    by_document = {member.document_id: member for member in store_files.with_file_ids(found)}
    data = [
        search_result_object(hit, by_document[hit.document.pk])
        for hit in hits
        if hit.document.pk in by_document
    ]
    page = single_page_object("vector_store.search_results.page", data)
    return page | {"search_query": body.queries}


@router.post("/vector_stores/{store_id}/files")
@transaction.atomic
def add_store_file(request: ApiRequest, store_id: str, body: NewMember) -> Json:
    store = request.auth.find_store_to_change(store_id)
    file = find(request.auth.files, body.file_id, "file", "file_id")
    store_files.add(store, {file: body.attributes})
    return get_store_file(request, store_id, file.pk)


@router.get("/vector_stores/{store_id}/files")
def list_store_files(
    request: ApiRequest, store_id: str, paging: Query[Paging], filter: FileStatus | None = None
) -> Json:
    return _page_of_files(_find_store(request, store_id).members.all(), paging, filter)


@router.get("/vector_stores/{store_id}/files/{file_id}")
def get_store_file(request: ApiRequest, store_id: str, file_id: str) -> Json:
    return store_file_object(_find_member(_find_store(request, store_id), file_id))


@router.post("/vector_stores/{store_id}/files/{file_id}")
def update_store_file(
    request: ApiRequest, store_id: str, file_id: str, body: WithAttributes
) -> Json:
    member = _find_member(request.auth.find_store_to_change(store_id), file_id)
    member.attributes = body.attributes
    member.save(update_fields=["attributes"])
    return store_file_object(member)


@router.delete("/vector_stores/{store_id}/files/{file_id}")
def remove_store_file(request: ApiRequest, store_id: str, file_id: str) -> Json:
    store = request.auth.find_store_to_change(store_id)
    members.remove(store.members.filter(pk=_find_member(store, file_id).pk))
    return deleted_object(file_id, "vector_store.file.deleted")


@router.get("/vector_stores/{store_id}/files/{file_id}/content")
def get_store_file_content(request: ApiRequest, store_id: str, file_id: str) -> Json:
    member = _find_member(_find_store(request, store_id), file_id)
    passages = member.document.content.passages.order_by("pk")
    data = [{"type": "text", "text": text} for text in passages.values_list("text", flat=True)]
    return single_page_object("vector_store.file_content.page", data)


@router.post("/vector_stores/{store_id}/file_batches")
@transaction.atomic
def create_batch(request: ApiRequest, store_id: str, body: NewBatch) -> Json:
    store = request.auth.find_store_to_change(store_id)
    attributes_by_id = dict.fromkeys(body.file_ids, body.attributes)
    for member in body.files:
        attributes_by_id[member.file_id] = member.attributes
    if not attributes_by_id:
        raise ApiError("Give 'file_ids' or 'files'.", "file_ids")
    files = request.auth.find_files(list(attributes_by_id))
    batch = store.batches.create()
    store_files.add(store, {file: attributes_by_id[file.pk] for file in files}, batch)
    return batch_object(batch)


@router.get("/vector_stores/{store_id}/file_batches/{batch_id}")
def get_batch(request: ApiRequest, store_id: str, batch_id: str) -> Json:
    return batch_object(_find_batch(request, store_id, batch_id))


@router.post("/vector_stores/{store_id}/file_batches/{batch_id}/cancel")
@transaction.atomic
def cancel_batch(request: ApiRequest, store_id: str, batch_id: str) -> Json:
    store = request.auth.find_store_to_change(store_id)
    batch = find(store.batches.all(), batch_id, "file batch")
    if _with_status(batch.members.all(), "in_progress").update(cancelled=True):
        batch.cancelled = True
        batch.save()
    return batch_object(batch)


@router.get("/vector_stores/{store_id}/file_batches/{batch_id}/files")
def list_batch_files(
    request: ApiRequest,
    store_id: str,
    batch_id: str,
    paging: Query[Paging],
    filter: FileStatus | None = None,
) -> Json:
    return _page_of_files(_find_batch(request, store_id, batch_id).members.all(), paging, filter)


def _find_store(request: ApiRequest, pk: str) -> Collection:
    return find(request.auth.stores, pk, "vector store")


def _find_batch(request: ApiRequest, store_id: str, pk: str) -> Batch:
    return find(_find_store(request, store_id).batches.all(), pk, "file batch")


def _find_member(store: Collection, file_id: str) -> Member:
    member = _with_status(store.members.filter(store_files.named(file_id))).first()
    if not member:
        raise not_found("file", file_id)
    return member


def _with_status(found: Any, status: FileStatus | None = None) -> Members:
    """The members with their statuses, or only those that have this one."""
    rows: Members = store_files.with_file_ids(found.with_status()).select_related(
        "document__content"
    )
    if status:
        # The status is an annotation, which the type checker would not take as a keyword.
        return rows.filter(**{"status": status})
    return rows


def _page_of_files(found: Any, paging: Paging, status: FileStatus | None) -> Json:
    return paging.of_rows(_with_status(found, status), store_file_object, id_field="file_id")


def _best_hits(store: Collection, body: StoreSearch) -> list[Hit]:
    """The best passages for any of the queries, each passage once."""
    documents = documents_in([store], body.filters)
    hits = [hit for query in body.queries for hit in search(documents, query, body.max_num_results)]
    if len(body.queries) > 1:
        hits.sort(key=lambda hit: -hit.score)
    best = []
    given: set[Passage] = set()
    for hit in hits:
        if hit.share >= body.ranking_options.score_threshold and hit.passage not in given:
            others = tuple(other for other in hit.others if other not in given)
            best.append(replace(hit, others=others))
            given.update([hit.passage, *others])
    return best[: body.max_num_results]
