"""The files and vector stores that a request gives to an assistant or a thread."""

from typing import Annotated, Literal

from pydantic import Field

from builder.knowledge.members import MAX_MEMBERS
from runs.api.schemas import Body, Ignored, WithMetadata

MAX_CODE_FILES = 100
MAX_STORES = 1000

FileIds = Annotated[list[str], Field(max_length=MAX_MEMBERS)]


class Chunking(Body):
    """Files are split on their structure, whatever size is asked for."""

    type: Literal["auto", "static"]
    static: Ignored = None


class NewStore(WithMetadata):
    file_ids: FileIds = []
    chunking_strategy: Chunking | None = None


class ForCode(Body):
    file_ids: list[str] = Field([], max_length=MAX_CODE_FILES)


class ForSearch(Body):
    vector_store_ids: list[str] = Field([], max_length=MAX_STORES)
    vector_stores: list[NewStore] = Field([], max_length=1)


class Resources(Body):
    code_interpreter: ForCode | None = None
    file_search: ForSearch | None = None
