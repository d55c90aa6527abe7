"""What the requests and replies of all the APIs have in common."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints, model_validator

Json = dict[str, Any]
MetadataKey = Annotated[str, StringConstraints(max_length=64)]
MetadataValue = Annotated[str, StringConstraints(max_length=512)]
Metadata = Annotated[dict[MetadataKey, MetadataValue], Field(max_length=16)]
Count = Annotated[int, Field(ge=1, le=10**9)]
# A field that is taken and dropped, as no answer can be wrong for the lack of it.
Ignored = Annotated[Any, Field(exclude=True, description="Accepted, and has no effect.")]


class Body(BaseModel, extra="forbid"):
    """A request's JSON. A null is as if left out, except in the `clearable_fields`."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {
            name: value
            for name, value in data.items()
            if value is not None or name in cls.clearable_fields()
        }

    @classmethod
    def clearable_fields(cls) -> set[str]:
        """The fields that a null empties."""
        return set()

    def has(self, name: str) -> bool:
        """Whether the client sent this field."""
        return name in self.model_fields_set

    def as_sent(self, *names: str) -> Json:
        """The fields that the client sent, or those of them that are named."""
        include = set(names) or None
        # Pydantic's warnings are false for tagged unions, and quote what people wrote.
        return self.model_dump(exclude_unset=True, by_alias=True, include=include, warnings=False)


class WithCacheHints(Body):
    """Something that a client may mark for a provider's prompt cache."""

    cache_control: Ignored = None
    prompt_cache_breakpoint: Ignored = None


class WithMetadata(Body):
    metadata: Metadata = {}


@dataclass(frozen=True)
class TokenCount:
    """The tokens that some model calls took."""

    prompt: int = 0
    completion: int = 0

    @property
    def total(self) -> int:
        return self.prompt + self.completion


def usage_object(tokens: TokenCount) -> Json:
    return {
        "prompt_tokens": tokens.prompt,
        "completion_tokens": tokens.completion,
        "total_tokens": tokens.total,
    }


def deleted_object(pk: str, object_type: str) -> Json:
    return {"id": pk, "object": object_type, "deleted": True}


def unix_time(time: datetime | None) -> int | None:
    return int(time.timestamp()) if time else None
