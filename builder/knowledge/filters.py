"""OpenAI's filters on the attributes of a vector store's files."""

import operator
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel


class ComparisonFilter(BaseModel, extra="forbid"):
    type: Literal["eq", "ne", "gt", "gte", "lt", "lte", "in", "nin"]
    key: str
    value: str | bool | float | list[str | float]

    def holds(self, attributes: dict[str, Any]) -> bool:
        found = attributes.get(self.key)
        if self.type in ("in", "nin"):
            among = self.value if isinstance(self.value, list) else [self.value]
            return (found in among) == (self.type == "in")
        with suppress(TypeError):
            return bool(getattr(operator, self.type.replace("te", "e"))(found, self.value))
        return False


class CompoundFilter(BaseModel, extra="forbid"):
    type: Literal["and", "or"]
    filters: list["ComparisonFilter | CompoundFilter"]

    def holds(self, attributes: dict[str, Any]) -> bool:
        return (all if self.type == "and" else any)(f.holds(attributes) for f in self.filters)


Filter = ComparisonFilter | CompoundFilter
