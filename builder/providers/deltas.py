"""The pieces of a reply, as a model streams them."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TextDelta:
    text: str


@dataclass(frozen=True, slots=True)
class ThinkingDelta:
    text: str


@dataclass(frozen=True, slots=True)
class ToolArgumentsDelta:
    """A piece of the JSON arguments of a call to the tool with this name."""

    tool: str
    text: str


@dataclass(frozen=True, slots=True)
class Reset:
    """Voids the deltas so far, as when a call to the model is tried again."""


Delta = TextDelta | ThinkingDelta | ToolArgumentsDelta | Reset
DeltaListener = Callable[[Delta], None]


def ignore_delta(delta: Delta) -> None:
    """The listener of a reply that nobody follows."""
