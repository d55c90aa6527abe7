"""Moves the check of a call's arguments to a child process, where its schema could make it endless.

The builder, an API's document or an MCP server writes the schema, and a model the arguments.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib import import_module
from typing import Any, TypeVar

from builder.lib import child_process

T = TypeVar("T")
ArgumentCheck = Callable[[dict[str, Any], dict[str, Any]], T]

SECONDS = 2
MAX_GIGABYTES = 1
# Patterns backtrack or unroll, references multiply, and each item is compared with every other.
COSTLY = re.compile(r'"(?:pattern|patternProperties|uniqueItems|\$ref|\$\w+Ref)":')
TOO_COSTLY = "the function's schema takes too long to check on these arguments"

_children = child_process.ChildPool("builder.functions.argument_process")


def bounded(check: ArgumentCheck[T]) -> ArgumentCheck[T]:
    """Limits a check's time and memory. The check must return JSON, or raise ValueError."""

    @wraps(check)
    def call(arguments: dict[str, Any], schema: dict[str, Any]) -> T:
        schema_json = json.dumps(schema)
        # Every check has one "unevaluated" keyword. Nested ones double the work at each level.
        if not COSTLY.search(schema_json) and schema_json.count('"unevaluated') < 2:
            return check(arguments, schema)
        job = {"module": check.__module__, "name": check.__name__, "args": [arguments, schema]}
        reply = None
        with suppress(RecursionError):
            reply = _children.ask(job)
        if not reply:
            raise ValueError(TOO_COSTLY)
        if "problem" in reply:
            raise ValueError(reply["problem"])
        result: T = reply["result"]
        return result

    return call


def main() -> None:
    jobs, send = child_process.connect_to_parent()
    child_process.limit_memory(MAX_GIGABYTES)
    for job in jobs:
        check = getattr(import_module(job["module"]), job["name"]).__wrapped__
        try:
            with child_process.time_limit(SECONDS):
                result = check(*job["args"])
        except (child_process.ChildTimeout, MemoryError):
            send(problem=TOO_COSTLY)
        except (ValueError, re.error) as error:
            send(problem=str(error))
        else:
            send(result=result)


if __name__ == "__main__":
    main()
