from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from builder.providers.turns import Offer


class Source(BaseModel, frozen=True):
    document: str
    passage: int
    name: str
    page: int | None = None
    heading: str = ""


class Result(BaseModel):
    # What the model is told.
    text: str
    failed: bool = False
    # A request left and no reply came, so it may or may not have been carried out.
    unknown: bool = False
    sources: list[Source] = []


@dataclass(frozen=True)
class Tool:
    offer: Offer
    run: Callable[[dict[str, Any]], Coroutine[Any, Any, Result]]
    # What people see: the builder's own name for it, and where it sends things.
    title: str
    target: str = ""
    asks_first: bool = False
    # Whether calling it twice does no harm.
    repeatable: bool = True
