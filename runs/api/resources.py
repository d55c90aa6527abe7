"""The files and vector stores that an assistant or a thread is given."""

from typing import Annotated, Literal

from pydantic import Field

from builder.gpts.spec import MAX_DOCUMENTS
from builder.knowledge.models import Batch, Document, Member, Store
from runs.api import tools
from runs.api.auth import ApiCaller, find_all
from runs.api.errors import ApiError
from runs.api.schemas import Body, Json, WithMetadata

FileIds = Annotated[list[str], Field(max_length=MAX_DOCUMENTS)]


class Chunking(Body):
    """Files are split on their structure, so no size can be set."""

    type: Literal["auto"]


class NewStore(WithMetadata):
    file_ids: FileIds = []
    chunking_strategy: Chunking | None = None


class ForCode(Body):
    file_ids: list[str] = Field([], max_length=100)


class ForSearch(Body):
    vector_store_ids: list[str] = Field([], max_length=20)
    vector_stores: list[NewStore] = Field([], max_length=1)


class Resources(Body):
    code_interpreter: ForCode | None = None
    file_search: ForSearch | None = None

    def over(self, before: Json, caller: ApiCaller) -> Json:
        """As they are stored and shown. Any new stores are made."""
        found = dict(before)
        if code := self.code_interpreter:
            find_all(caller.files, code.file_ids, "file", "file_ids")
            found["code_interpreter"] = {"file_ids": code.file_ids}
        if search := self.file_search:
            given = tools.check_stores(caller, search.vector_store_ids)
            made = [make_store(caller, new).pk for new in search.vector_stores]
            found["file_search"] = {"vector_store_ids": [*given, *made]}
        return found


def stores_in(resources: Json) -> list[str]:
    return list(resources.get("file_search", {}).get("vector_store_ids", []))


def files_in(resources: Json) -> list[str]:
    return list(resources.get("code_interpreter", {}).get("file_ids", []))


def make_store(caller: ApiCaller, new: NewStore, **fields: object) -> Store:
    store = Store.objects.create(
        owner=caller.key.user, made_by=caller.key.pk, metadata=new.metadata, **fields
    )
    fill(store, {file: {} for file in find_all(caller.files, new.file_ids, "file", "file_ids")})
    return store


def fill(store: Store, attributes: dict[Document, Json], batch: Batch | None = None) -> None:
    """Call it in a transaction."""
    Member.objects.bulk_create(
        [Member(store=store, document=d, attributes=a, batch=batch) for d, a in attributes.items()],
        update_conflicts=True,
        unique_fields=["store", "document"],
        update_fields=["attributes", "batch", "cancelled"],
    )
    if store.members.count() > MAX_DOCUMENTS:
        raise ApiError(f"A vector store holds at most {MAX_DOCUMENTS:,} files.", "file_ids")
