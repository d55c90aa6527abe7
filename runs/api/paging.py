"""OpenAI's cursor pagination, of querysets and of lists."""

from collections.abc import Callable
from typing import Any, Literal

from django.db.models import Q, QuerySet
from pydantic import BaseModel, Field

from runs.api.errors import not_found
from runs.api.lookup import ModelT
from runs.api.schemas import Json


class Paging(BaseModel):
    limit: int = Field(20, ge=1, le=100)
    order: Literal["asc", "desc"] = "desc"
    after: str = ""
    before: str = ""

    def of_rows(
        self, rows: QuerySet[ModelT], to_object: Callable[[ModelT], Json], id_field: str = "pk"
    ) -> Json:
        """One page of rows, by the time that they were made."""
        page = rows.order_by("created_at", id_field)
        if self.order == "desc":
            page = page.reverse()
        for param, cursor in self._cursors.items():
            created_at = (
                rows.filter(**{id_field: cursor}).values_list("created_at", flat=True).first()
            )
            if not created_at:
                raise not_found("object", cursor, param)
            wants_newer = (param == "after") == (self.order == "asc")
            comparison = "gt" if wants_newer else "lt"
            by_time = Q(**{f"created_at__{comparison}": created_at})
            by_id = Q(created_at=created_at, **{f"{id_field}__{comparison}": cursor})
            page = page.filter(by_time | by_id)
        if self._goes_backwards:
            page = page.reverse()
        return self._page(list(page[: self.limit + 1]), to_object)

    def of_list(self, oldest_first: list[Json]) -> Json:
        """One page of objects that are already built."""
        objects = list(oldest_first)
        if self.order == "desc":
            objects.reverse()
        positions = {item["id"]: position for position, item in enumerate(objects)}
        for param, cursor in self._cursors.items():
            if cursor not in positions:
                raise not_found("object", cursor, param)
        start = positions.get(self.after, -1) + 1
        end = positions.get(self.before)
        objects = objects[start:end]
        if self._goes_backwards:
            objects.reverse()
        return self._page(objects, dict)

    @property
    def _cursors(self) -> dict[str, str]:
        cursors = {"after": self.after, "before": self.before}
        return {param: cursor for param, cursor in cursors.items() if cursor}

    @property
    def _goes_backwards(self) -> bool:
        """Whether the page is the one that ends at `before`."""
        return bool(self.before and not self.after)

    def _page(self, nearest_first: list[Any], to_object: Callable[[Any], Json]) -> Json:
        data = [to_object(item) for item in nearest_first[: self.limit]]
        if self._goes_backwards:
            data.reverse()
        return list_object(data, has_more=len(nearest_first) > self.limit)


def list_object(data: list[Json], has_more: bool = False) -> Json:
    return {
        "object": "list",
        "data": data,
        "first_id": data[0]["id"] if data else "",
        "last_id": data[-1]["id"] if data else "",
        "has_more": has_more,
    }
