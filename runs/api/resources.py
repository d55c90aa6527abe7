"""Checks and stores the files and vector stores that an assistant or a thread is given."""

from collections.abc import Sequence

from builder.knowledge.models import Collection
from runs.api import store_files
from runs.api.auth import ApiCaller
from runs.api.bodies.resources import NewStore, Resources
from runs.api.errors import ApiError
from runs.api.extras import ToolResources
from runs.api.lookup import find_all


def merge(
    caller: ApiCaller, stored: ToolResources, changes: Resources, known: Sequence[str] = ()
) -> ToolResources:
    """The stored resources, with those of a request in their place. Any new stores are made.

    `known` has an assistant's stores, which its editors may name even if they may not use them.
    """
    merged = stored.copy()
    code = changes.code_interpreter
    if code:
        caller.find_files(code.file_ids)
        merged["code_interpreter"] = {"file_ids": code.file_ids}
    search = changes.file_search
    if search:
        check_stores(caller, [pk for pk in search.vector_store_ids if pk not in known])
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
    """Refuses a vector store that the caller may not use, or that has expired."""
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
    store_files.add(store, {file: {} for file in caller.find_files(body.file_ids)})
    return store
