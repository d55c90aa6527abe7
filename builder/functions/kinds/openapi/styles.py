"""Writes a value in the style that its parameter asks for."""

import json
from collections.abc import Callable
from typing import Any

from builder.functions.http import plain
from builder.functions.schema import ArgumentLocation

Escape = Callable[[str], str]

SEPARATORS = {"spaceDelimited": " ", "tabDelimited": "\t", "pipeDelimited": "|"}


def segment(place: ArgumentLocation, value: Any, escape: Escape) -> str:
    """For a path or a header."""
    value, name = _prepared(place, value), escape(place.name)
    if place.explode and isinstance(value, dict):
        items = [f"{escape(key)}={escape(plain(item))}" for key, item in value.items()]
    else:
        items = [escape(plain(item)) for item in _flat(value)]
    if place.style == "label":
        return "." + ("." if place.explode else ",").join(items)
    if place.style != "matrix":
        return ",".join(items)
    if place.explode and isinstance(value, dict):
        return "".join(f";{item}" for item in items)
    return "".join(
        f";{name}={item}".removesuffix("=")
        for item in (items if place.explode else [",".join(items)])
    )


def pairs(place: ArgumentLocation, value: Any, escape: Escape) -> list[tuple[str, str]]:
    """For a query, a cookie or a form. The names are not yet escaped."""
    value = _prepared(place, value)
    if place.style == "deepObject":
        return [(name, escape(plain(item))) for name, item in _deep(place.name, value)]
    if place.explode and isinstance(value, dict):
        return [(key, escape(plain(item))) for key, items in value.items() for item in _list(items)]
    items = [escape(plain(item)) for item in _flat(value)]
    if place.explode:
        return [(place.name, item) for item in items]
    separator = escape(SEPARATORS[place.style]) if place.style in SEPARATORS else ","
    return [(place.name, separator.join(items))]


def _prepared(place: ArgumentLocation, value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) if place.is_json else value


def _list(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _flat(value: Any) -> list[Any]:
    return (
        [part for pair in value.items() for part in pair]
        if isinstance(value, dict)
        else _list(value)
    )


def _deep(name: str, value: Any) -> list[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        return [(name, item) for item in _list(value)]
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return [pair for key, item in children for pair in _deep(f"{name}[{key}]", item)]
