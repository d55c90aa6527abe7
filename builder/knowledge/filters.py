"""OpenAI's filters on the attributes of a vector store's files."""

import operator
from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}


# These classes have no docstrings, which would be published in the API's schema.
class ComparisonFilter(BaseModel, extra="forbid"):
    type: Literal["eq", "ne", "gt", "gte", "lt", "lte", "in", "nin"]
    key: str
    value: str | bool | float | list[str | float]

    def matches(self, attributes: dict[str, Any]) -> bool:
        actual = attributes.get(self.key)
        if self.type == "in":
            return actual in self._values()
        if self.type == "nin":
            return actual not in self._values()
        try:
            return COMPARISONS[self.type](actual, self.value)
        except TypeError:
            # The attribute is missing, or of a type that has no order with the value.
            return False

    def _values(self) -> list[str | float]:
        return self.value if isinstance(self.value, list) else [self.value]


class CompoundFilter(BaseModel, extra="forbid"):
    type: Literal["and", "or"]
    filters: list["ComparisonFilter | CompoundFilter"]

    def matches(self, attributes: dict[str, Any]) -> bool:
        results = (inner.matches(attributes) for inner in self.filters)
        if self.type == "and":
            return all(results)
        return any(results)


Filter = ComparisonFilter | CompoundFilter
