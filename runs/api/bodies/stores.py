"""Requests about vector stores, their files and batches."""

from typing import Annotated, Literal

from pydantic import Field

from builder.knowledge.filters import Filter
from builder.knowledge.members import MAX_MEMBERS
from runs.api.bodies.resources import Chunking, FileIds, NewStore
from runs.api.bodies.tools import SearchOptions
from runs.api.schemas import Body, Ignored, MetadataKey, MetadataValue, WithMetadata

Attributes = Annotated[dict[MetadataKey, MetadataValue | bool | int | float], Field(max_length=16)]


class Expiry(Body):
    anchor: Literal["last_active_at"]
    days: int = Field(ge=1, le=365)


class StoreChange(WithMetadata):
    name: str = Field("", max_length=256)
    expires_after: Expiry | None = None

    @classmethod
    def clearable_fields(cls) -> set[str]:
        return {"expires_after"}


class NewVectorStore(StoreChange, NewStore):
    description: str = Field("", max_length=512)


class WithAttributes(Body):
    attributes: Attributes = {}


class NewMember(WithAttributes):
    file_id: str
    chunking_strategy: Chunking | None = None


class NewBatch(WithAttributes):
    file_ids: FileIds = []
    files: list[NewMember] = Field([], max_length=MAX_MEMBERS)
    chunking_strategy: Chunking | None = None


class StoreSearch(SearchOptions):
    query: str | Annotated[list[str], Field(min_length=1, max_length=10)]
    filters: Filter | None = None
    max_num_results: int = Field(10, ge=1, le=50)
    rewrite_query: Ignored = None

    @property
    def queries(self) -> list[str]:
        return [self.query] if isinstance(self.query, str) else self.query
