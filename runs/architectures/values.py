"""The results of a flow's steps. They are only ever data: what one holds is never filled in."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from builder.flows.nodes import REFERENCE, BranchTest
from builder.lib.unicode_forms import normalize


@dataclass(frozen=True)
class FlowValue:
    plain: str
    # For the model, where that differs: passages come with their numbers and places.
    told: str = ""
    # Fields that are not read from `plain` as JSON: those of a call that failed.
    fields: dict[str, str] = field(default_factory=dict)

    def at(self, path: str) -> str:
        """The field that a path such as `.status` names."""
        return self.fields.get(path[1:]) or _field(self.plain, path)


class FlowValues(dict[str, FlowValue]):
    def pieces(self, template: str, for_model: bool = False) -> list[str]:
        """The template's own text, and the results that it names, by turns."""
        first, *rest = REFERENCE.split(template)
        pieces = [first]
        for name, path, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            value = self.get(name, FlowValue(""))
            whole = (for_model and value.told) or value.plain
            pieces += [value.at(path) if path else whole, text]
        return pieces

    def fill(self, template: str) -> str:
        return "".join(self.pieces(template)).strip()


def holds(test: BranchTest, value: str, against: str) -> bool:
    value, against = (normalize("NFKC", text).casefold() for text in (value, against))
    if test in ("above", "below"):
        with suppress(ValueError):
            first, second = (float(re.sub(r",(?=\d{3}\b)", "", text)) for text in (value, against))
            return first > second if test == "above" else first < second
        return False
    return {"empty": not value, "contains": against in value, "equals": value == against}[test]


def object_in(text: str) -> dict[str, Any] | None:
    """The JSON object that a model wrote, whatever it put around it."""
    with suppress(ValueError, RecursionError):
        found = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
        json.dumps(found, allow_nan=False, ensure_ascii=False).encode()
        return dict(found)
    return None


def _field(text: str, path: str) -> str:
    try:
        value = json.loads(text)
        for key in path[1:].split("."):
            value = value[int(key) if isinstance(value, list) else key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
    return (
        ""
        if value is None
        else value
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False)
    )
