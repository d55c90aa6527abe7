"""Why a query is not answered, in words for the model."""

from collections.abc import Callable
from typing import Any

# SQLite reports only that a function has failed, so its reason is left here.
of_functions: list[str] = []


class QueryRefused(Exception):
    """A query cannot be answered. The message tells the model why, and what to write instead."""


def reporting(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as one that leaves the reason for its failure in `of_functions`."""

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except QueryRefused as error:
            of_functions.append(str(error))
            raise
        except TypeError:
            of_functions.append("A function was given the wrong number or kind of arguments.")
            raise

    return call
