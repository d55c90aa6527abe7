"""The JSON schema that a builder holds answers to: between its text and a `response_format`."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from django.utils.translation import gettext as _
from jsonschema import Draft202012Validator, FormatChecker, SchemaError

from builder.lib import text

MAX_LENGTH = 100_000
MAX_DEPTH = 40
# What a bare schema is sent with. OpenAI refuses most schemas when it is told to be strict.
DEFAULT_WRAPPER = {"name": "answer", "strict": False}
WRAPPER_TYPES = {"name": str, "description": str, "strict": bool, "schema": dict}
ANY_OBJECT = {"type": "json_object"}


def as_text(response_format: dict[str, Any] | None) -> str:
    """The shortest text that `parse` reads as this format."""
    if not response_format:
        return ""
    shown = response_format.get("json_schema", response_format)
    if isinstance(shown, dict) and shown == DEFAULT_WRAPPER | {"schema": shown.get("schema")}:
        shown = shown["schema"]
    return json.dumps(shown, ensure_ascii=False, indent=2)


def parse(source: str) -> dict[str, Any] | None:
    """The format for a schema that is bare or in OpenAI's wrappers. Raises ValueError."""
    if not source.strip():
        return None
    given = _json_object(source)
    if given == ANY_OBJECT:
        return given
    wrapper = _wrapper(given)
    _check_schema(wrapper["schema"])
    return {"type": "json_schema", "json_schema": wrapper}


def _json_object(source: str) -> dict[str, Any]:
    try:
        given = json.loads(source)
        # Python reads NaN and 1e999, which no server takes.
        compact = json.dumps(given, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except json.JSONDecodeError as error:
        message = _(
            "This is not valid JSON. Look for a missing or extra comma, quote or bracket near "
            "line %(line)s, column %(column)s."
        )
        raise ValueError(message % {"line": error.lineno, "column": error.colno}) from None
    except ValueError:
        raise ValueError(_("It holds a number that JSON cannot carry.")) from None
    except RecursionError:
        raise _too_deep() from None
    if len(compact) > MAX_LENGTH:
        raise ValueError(_("It is over %(limit)s characters long.") % {"limit": f"{MAX_LENGTH:,}"})
    if not text.is_storable_json(compact):
        raise ValueError(_("It holds a character that cannot be stored."))
    if not isinstance(given, dict):
        raise _not_an_object()
    return given


def _wrapper(given: dict[str, Any]) -> dict[str, Any]:
    """The schema with its name and strictness, however much of that was given."""
    if given.get("type") == "json_schema":
        # Chat Completions nests the wrapper, and Responses does not.
        flat = {key: value for key, value in given.items() if key != "type"}
        given = given.get("json_schema", flat)
    elif "schema" not in given or "type" in given:
        given = {"schema": given}
    if not isinstance(given, dict) or not isinstance(given.get("schema"), dict):
        raise _not_an_object()
    wrapper = DEFAULT_WRAPPER | {key: value for key, value in given.items() if value is not None}
    for key, value in wrapper.items():
        if key not in WRAPPER_TYPES or not isinstance(value, WRAPPER_TYPES[key]):
            message = _(
                "“%(key)s” does not fit here. Beside “schema” there may be a “name”, a "
                "“description”, and “strict” as true or false."
            )
            raise ValueError(message % {"key": key[:60]})
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", str(wrapper["name"])):
        raise ValueError(_("Its “name” may have up to 64 English letters, digits, - and _."))
    return wrapper


def _check_schema(schema: dict[str, Any]) -> None:
    references = list(_references(schema, depth=0))
    fault = _fault(json.dumps(schema))
    if fault:
        place, value = fault
        message = _("JSON Schema does not allow %(value)s at “%(place)s”.")
        raise ValueError(message % {"value": value, "place": place})
    # A sample answer, pasted by mistake, is a valid schema too: one that allows anything.
    if schema.get("type") != "object":
        raise _not_an_object()
    for reference in references:
        if not _leads_somewhere(reference, schema):
            message = _("The reference “%(reference)s” leads to nothing inside this schema.")
            raise ValueError(message % {"reference": reference[:100]})


# The check is slow, and each save of the editor's form reads the schema again.
@lru_cache(maxsize=64)
def _fault(schema: str) -> tuple[str, str] | None:
    """Where a schema first breaks the rules of JSON Schema, and the value that is there."""
    try:
        # Patterns are left to the model server, whose dialect is not Python's.
        Draft202012Validator.check_schema(json.loads(schema), format_checker=FormatChecker([]))
    except SchemaError as error:
        place = " → ".join(map(str, error.absolute_path))
        return place[:200], json.dumps(error.instance, ensure_ascii=False)[:60]
    return None


def _references(value: object, depth: int) -> Iterator[str]:
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(value, dict):
        if isinstance(value.get("$ref"), str):
            yield value["$ref"]
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from _references(child, depth + 1)


def _leads_somewhere(reference: str, schema: dict[str, Any]) -> bool:
    start, *path = unquote(reference).split("/")
    target: Any = schema
    for step in path:
        if isinstance(target, list):
            target = {str(index): child for index, child in enumerate(target)}
        if not isinstance(target, dict):
            return False
        target = target.get(step.replace("~1", "/").replace("~0", "~"))
    return start == "#" and target is not None


def _too_deep() -> ValueError:
    return ValueError(_("It is nested over %(limit)s levels deep.") % {"limit": MAX_DEPTH})


def _not_an_object() -> ValueError:
    message = _("A schema describes an object, so it starts like this: %(start)s")
    return ValueError(message % {"start": '{"type": "object", "properties": {'})
