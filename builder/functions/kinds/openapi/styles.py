"""Writes a value in the style that its parameter asks for."""

import json
from collections.abc import Callable
from typing import Any

from builder.functions.http import as_list, as_text
from builder.functions.kinds.openapi.operation import ArgumentLocation

Escape = Callable[[str], str]

SEPARATORS = {"spaceDelimited": " ", "tabDelimited": "\t", "pipeDelimited": "|"}


def segment(place: ArgumentLocation, value: Any, escape: Escape) -> str:
    """A value as it is written in a path or a header."""
    value = _serialized_if_json(place, value)
    is_exploded_object = place.explode and isinstance(value, dict)
    if is_exploded_object:
        items = [f"{escape(key)}={escape(as_text(item))}" for key, item in value.items()]
    else:
        items = [escape(as_text(item)) for item in _flattened(value)]
    if place.style == "label":
        separator = "." if place.explode else ","
        return "." + separator.join(items)
    if place.style != "matrix":
        return ",".join(items)
    if is_exploded_object:
        return "".join(f";{item}" for item in items)
    if not place.explode:
        items = [",".join(items)]
    return "".join(f";{escape(place.name)}={item}".removesuffix("=") for item in items)


def pairs(place: ArgumentLocation, value: Any, escape: Escape) -> list[tuple[str, str]]:
    """A value as the pairs of a query, a cookie or a form. The names are not yet escaped."""
    value = _serialized_if_json(place, value)
    if place.style == "deepObject":
        return [(name, escape(as_text(item))) for name, item in _deep_pairs(place.name, value)]
    if place.explode and isinstance(value, dict):
        return [(key, escape(as_text(item))) for key in value for item in _non_null(value[key])]
    items = [escape(as_text(item)) for item in _flattened(value)]
    if place.explode:
        return [(place.name, item) for item in items]
    separator = ","
    if place.style in SEPARATORS:
        separator = escape(SEPARATORS[place.style])
    return [(place.name, separator.join(items))]


def _serialized_if_json(place: ArgumentLocation, value: Any) -> Any:
    if place.is_json:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return value


def _non_null(value: Any) -> list[Any]:
    return [item for item in as_list(value) if item is not None]


def _flattened(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [part for pair in value.items() for part in pair]
    return _non_null(value)


def _deep_pairs(name: str, value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return [(name, item) for item in _non_null(value)]
    return [pair for key, item in value.items() for pair in _deep_pairs(f"{name}[{key}]", item)]
