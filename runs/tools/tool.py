import asyncio
from collections.abc import Callable, Coroutine
from contextlib import closing
from dataclasses import dataclass
from typing import Any, get_args

from django.db import connection
from pydantic import BaseModel, Field

from builder.providers.turns import Offer

JSON_TYPES = {str: "string", int: "integer"}


class Found(BaseModel):
    """Text from a file. It becomes a row of its own, which goes when the file does."""

    document: str | None = None
    passage: int | None = None
    name: str = ""
    page: int | None = None
    is_slide: bool = False
    label: str = ""
    heading: str = ""
    rows: str = ""
    text: str
    citable: bool = True


class Result(BaseModel):
    # What the model is told, before what was found.
    text: str
    failed: bool = False
    # A request left and no reply came, so it may or may not have been carried out.
    unknown: bool = False
    found: list[Found] = Field([], exclude=True)


Run = Callable[[dict[str, Any]], Coroutine[Any, Any, Result]]


@dataclass(frozen=True)
class Tool:
    offer: Offer
    run: Run
    # What people see of a function: the builder's own name for it, and where it sends things.
    title: str = ""
    target: str = ""
    asks_first: bool = False
    # Whether calling it twice does no harm.
    repeatable: bool = True


def offer(name: str, description: str, /, **parameters: tuple[Any, str]) -> Offer:
    """Each parameter is a type and a description. One that may be None is optional."""
    properties = {
        key: {"type": JSON_TYPES[(*get_args(kind), kind)[0]]} | ({"description": s} if s else {})
        for key, (kind, s) in parameters.items()
    }
    required = [key for key, (kind, _) in parameters.items() if not get_args(kind)]
    schema = {"type": "object", "properties": properties, "required": required}
    return Offer(name=name, description=description, parameters=schema)


def blocking(work: Callable[..., Result]) -> Run:
    """Runs a function that uses the database on a thread, with the call's arguments as its own."""

    def in_thread(arguments: dict[str, Any]) -> Result:
        with closing(connection):
            return work(**arguments)

    return lambda arguments: asyncio.to_thread(in_thread, arguments)
