"""The results of a flow's nodes, and the templates and tests that use them.

A result is only ever data: a reference inside one is never filled in.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from builder.flows.nodes import REFERENCE, BranchTest
from builder.lib.text import json_as_text
from builder.lib.unicode_forms import normalize

THOUSANDS_SEPARATOR = re.compile(r",(?=\d{3}\b)")


@dataclass(frozen=True)
class FlowValue:
    """The result of one node."""

    plain: str
    # The text for the model, where that differs: passages come with their numbers and places.
    for_model: str = ""
    # Fields that are not read from `plain` as JSON: those of a call that failed.
    fields: dict[str, str] = field(default_factory=dict)

    def at(self, path: str) -> str:
        """The field that a path such as `order.status` names; empty if there is none."""
        return self.fields.get(path) or _json_field(self.plain, path)


class FlowValues(dict[str, FlowValue]):
    """The latest result of each node that a run has visited, by the node's name."""

    def __init__(self, values: dict[str, FlowValue]) -> None:
        super().__init__(values)
        # For each call that has succeeded: its node's name, and the call and result for the model.
        self.calls: list[tuple[str, str]] = []

    def pieces(self, template: str, for_model: bool = False) -> list[str]:
        """The template's own text, and the results that it refers to, by turns."""
        pieces = []
        position = 0
        for match in REFERENCE.finditer(template):
            pieces.append(template[position : match.start()])
            position = match.end()
            value = self.get(match["name"], FlowValue(""))
            if match["path"]:
                pieces.append(value.at(match["path"].removeprefix(".")))
            elif for_model and value.for_model:
                pieces.append(value.for_model)
            else:
                pieces.append(value.plain)
        pieces.append(template[position:])
        return pieces

    def fill(self, template: str) -> str:
        """The template with its references filled in, for a person or a tool."""
        return "".join(self.pieces(template)).strip()


def branch_holds(test: BranchTest, value: str, against: str) -> bool:
    """Whether a branch's test holds. Case and the width of characters make no difference."""
    value = normalize("NFKC", value).casefold()
    against = normalize("NFKC", against).casefold()
    match test:
        case "empty":
            return not value
        case "contains":
            return against in value
        case "equals":
            return value == against
        case "above":
            return _is_greater(value, against)
        case "below":
            return _is_greater(against, value)


def _is_greater(first: str, second: str) -> bool:
    """Whether both texts are numbers, and the first is the greater."""
    try:
        return _number(first) > _number(second)
    except ValueError:
        return False


def _number(text: str) -> float:
    return float(THOUSANDS_SEPARATOR.sub("", text))


def object_schema(
    properties: dict[str, Any], required: Iterable[str] | None = None
) -> dict[str, Any]:
    """The schema of an object that needs all of these properties, unless some are named."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties if required is None else required),
        "additionalProperties": False,
    }


def find_json_object(text: str) -> dict[str, Any] | None:
    """The JSON object that a model wrote, whatever it put around it."""
    try:
        parsed, _end = json.JSONDecoder().raw_decode(text, text.index("{"))
        # Python reads NaN and lone surrogates, which cannot be sent on as JSON.
        json.dumps(parsed, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return None
    return dict(parsed)


def _json_field(text: str, path: str) -> str:
    try:
        value = json.loads(text)
        for key in path.split("."):
            value = value[int(key)] if isinstance(value, list) else value[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
    if value is None:
        return ""
    return json_as_text(value)
