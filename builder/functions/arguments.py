"""Checks a call's arguments against its schema before anything is sent."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from builder.functions.argument_process import bounded


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    # A pattern can take for ever, or be one that only JavaScript reads. The server checks those.
    with suppress(TimeoutError, regex.error):
        if isinstance(value, str) and not regex.search(pattern, value, timeout=0.05):
            yield ValidationError(f"{value!r} does not match {pattern!r}")


Validator = validators.extend(Draft202012Validator, {"pattern": _pattern})  # type: ignore[no-untyped-call]


@bounded
def prune(arguments: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """The arguments without the nulls that models write for what they mean to leave out."""
    refused = {error.path[0] for error in _errors(arguments, schema) if error.path}
    optional = refused - set(schema.get("required", []))
    return {
        name: value
        for name, value in arguments.items()
        if value is not None or name not in optional
    }


@bounded
def errors_in(arguments: dict[str, Any], schema: dict[str, Any]) -> list[str]:
    """What is wrong with the arguments. Raises a ValueError if the schema cannot be used."""
    # A parameter that the builder did not declare must not reach the server.
    closed = {"unevaluatedProperties": False} | schema
    errors = _errors(arguments, closed)
    if any(error.context and not error.path for error in errors):
        # When no alternative fits, every argument of one looks undeclared.
        errors = [error for error in errors if error.validator != "unevaluatedProperties"]
    return [_explained(error)[:1500] for error in errors[:10]]


def _explained(error: Any) -> str:
    if error.absolute_path or error.validator not in ("oneOf", "anyOf"):
        place = ".".join(map(str, error.absolute_path))
        return f"{place}: {error.message}".removeprefix(": ")[:500]
    # The model was sent the alternatives merged, so it must be told what each lacks.
    if not error.context:
        return "the arguments fit more than one alternative; give those of only one"
    reasons: dict[int, list[str]] = {}
    for reason in error.context:
        number = next(iter(reason.relative_schema_path), -1)
        reasons.setdefault(number, []).append(_explained(reason))
    nearest_first = sorted(reasons.values(), key=len)
    listed = " or ".join(f"({', '.join(each)})" for each in nearest_first)
    return f"the arguments fit no alternative: {listed}"


def _errors(arguments: dict[str, Any], schema: dict[str, Any]) -> list[Any]:
    try:
        # With an empty registry, a $ref to a URL is not fetched.
        return list(Validator(schema, registry=Registry()).iter_errors(arguments))
    except (Unresolvable, RecursionError):
        raise ValueError("the function's own schema has a $ref that leads nowhere") from None
