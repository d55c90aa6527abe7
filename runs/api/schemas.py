"""What requests and replies have in common."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

from django.db.models import Model, Q, QuerySet
from pydantic import BaseModel, Field, StringConstraints, model_validator

from runs.api.errors import missing

ModelT = TypeVar("ModelT", bound=Model)
Json = dict[str, Any]
Name = Annotated[str, StringConstraints(max_length=64)]
Text = Annotated[str, StringConstraints(max_length=512)]
Metadata = Annotated[dict[Name, Text], Field(max_length=16)]
Count = Annotated[int, Field(ge=1, le=10**9)]


class Body(BaseModel, extra="forbid"):
    """A null is as if left out, except where `clears` says that it empties the field."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k in cls.clears()}

    @classmethod
    def clears(cls) -> set[str]:
        return set()

    def has(self, name: str) -> bool:
        return name in self.model_fields_set

    def given(self, *names: str) -> Json:
        # Its warnings are false for tagged unions, and quote what people wrote.
        include = set(names) or None
        return self.model_dump(exclude_unset=True, by_alias=True, include=include, warnings=False)


class WithMetadata(Body):
    metadata: Metadata = {}


class Paging(BaseModel):
    limit: int = Field(20, ge=1, le=100)
    order: Literal["asc", "desc"] = "desc"
    after: str = ""
    before: str = ""

    def of_rows(
        self, rows: QuerySet[ModelT], show: Callable[[ModelT], Json], key: str = "pk"
    ) -> Json:
        sign = "-" if self.order == "desc" else ""
        page = rows.order_by(f"{sign}created_at", f"{sign}{key}")
        for name, pk in (("after", self.after), ("before", self.before)):
            if not pk:
                continue
            if not (time := rows.filter(**{key: pk}).values_list("created_at", flat=True).first()):
                raise missing("object", pk, name)
            side = "gt" if (name == "after") == (self.order == "asc") else "lt"
            tied = Q(created_at=time, **{f"{key}__{side}": pk})
            page = page.filter(Q(**{f"created_at__{side}": time}) | tied)
        return self._page(list((page.reverse() if self._back else page)[: self.limit + 1]), show)

    def of_list(self, oldest_first: list[Json]) -> Json:
        items = oldest_first[:: -1 if self.order == "desc" else 1]
        places = {item["id"]: number for number, item in enumerate(items)}
        for name, pk in (("after", self.after), ("before", self.before)):
            if pk and pk not in places:
                raise missing("object", pk, name)
        items = items[places.get(self.after, -1) + 1 : places.get(self.before)]
        return self._page(items[:: -1 if self._back else 1], dict)

    @property
    def _back(self) -> bool:
        return bool(self.before and not self.after)

    def _page(self, nearest_first: list[Any], show: Callable[[Any], Json]) -> Json:
        shown = list(map(show, nearest_first[: self.limit]))[:: -1 if self._back else 1]
        return listing(shown, len(nearest_first) > self.limit)


def listing(data: list[Json], has_more: bool = False) -> Json:
    first, last = (data[0]["id"], data[-1]["id"]) if data else ("", "")
    return {
        "object": "list",
        "data": data,
        "first_id": first,
        "last_id": last,
        "has_more": has_more,
    }


def one_of(items: list[Json], pk: str, kind: str) -> Json:
    if found := next((item for item in items if item["id"] == pk), None):
        return found
    raise missing(kind, pk)


def seconds(time: datetime | None) -> int | None:
    return int(time.timestamp()) if time else None


def deleted(pk: str, kind: str) -> Json:
    return {"id": pk, "object": kind, "deleted": True}


def usage(prompt: int, completion: int) -> Json:
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
    }
