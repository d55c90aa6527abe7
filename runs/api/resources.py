"""Checks and stores the files and vector stores that an assistant or a thread is given."""

from builder.gpts.spec import MAX_DOCUMENTS
from builder.knowledge.models import Batch, Collection, Document, Member
from runs.api.auth import ApiCaller
from runs.api.bodies.resources import NewStore, Resources
from runs.api.errors import ApiError
from runs.api.extras import ToolResources
from runs.api.lookup import find_all
from runs.api.schemas import Json


def merge(caller: ApiCaller, stored: ToolResources, changes: Resources) -> ToolResources:
    """The stored resources, with those of a request in their place. Any new stores are made."""
    merged = stored.copy()
    code = changes.code_interpreter
    if code:
        caller.find_files(code.file_ids)
        merged["code_interpreter"] = {"file_ids": code.file_ids}
    search = changes.file_search
    if search:
        check_stores(caller, search.vector_store_ids)
        new_ids = [create_store(caller, body).pk for body in search.vector_stores]
        merged["file_search"] = {"vector_store_ids": [*search.vector_store_ids, *new_ids]}
    return merged


def store_ids(resources: ToolResources) -> list[str]:
    if "file_search" not in resources:
        return []
    return list(resources["file_search"]["vector_store_ids"])


def file_ids(resources: ToolResources) -> list[str]:
    if "code_interpreter" not in resources:
        return []
    return list(resources["code_interpreter"]["file_ids"])


def check_stores(caller: ApiCaller, ids: list[str]) -> None:
    """Refuses a vector store that is not the caller's, or that has expired."""
    find_all(caller.stores, ids, "vector store", "vector_store_ids")
    check_not_expired(ids)


def check_not_expired(ids: list[str]) -> None:
    if not ids:
        return
    for store in Collection.objects.filter(pk__in=ids, idle_days__isnull=False):
        if store.expired:
            raise ApiError(f"The vector store '{store.pk}' has expired.", "vector_store_ids")


def create_store(caller: ApiCaller, body: NewStore, **fields: object) -> Collection:
    store = Collection.objects.create(
        owner=caller.key.user, made_by=caller.key.pk, metadata=body.metadata, **fields
    )
    add_files(store, {file: {} for file in caller.find_files(body.file_ids)})
    return store


def add_files(
    store: Collection, attributes_by_file: dict[Document, Json], batch: Batch | None = None
) -> None:
    """Adds files to a store, or replaces their attributes. Call it in a transaction."""
    members = [
        Member(collection=store, document=document, attributes=attributes, batch=batch)
        for document, attributes in attributes_by_file.items()
    ]
    Member.objects.bulk_create(
        members,
        update_conflicts=True,
        unique_fields=["collection", "document"],
        update_fields=["attributes", "batch", "cancelled"],
    )
    if store.members.count() > MAX_DOCUMENTS:
        raise ApiError(f"A vector store holds at most {MAX_DOCUMENTS:,} files.", "file_ids")
