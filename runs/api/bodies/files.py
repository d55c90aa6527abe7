"""The form that uploads a file, and the query that lists files."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from runs.api.paging import Paging


class FilePaging(Paging):
    limit: int = Field(10_000, ge=1, le=10_000)


class NewFile(BaseModel):
    purpose: Literal["assistants", "vision", "user_data"]
    anchor: Annotated[Literal["created_at"], Field(alias="expires_after[anchor]")] = "created_at"
    lifetime: Annotated[
        int | None, Field(alias="expires_after[seconds]", ge=3600, le=2_592_000)
    ] = None
