"""How a built-in tool's calls are shown to people."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.utils.functional import Promise


@dataclass(frozen=True)
class ShownCall:
    """One call, as far as it has got."""

    arguments: dict[str, Any]
    # Its stored `ToolResult`; empty until it has one.
    output: dict[str, Any]
    is_running: bool
    is_done: bool


@dataclass(frozen=True)
class CardBody:
    """What is inside a card. The default lists the call's arguments."""

    template: str = "chat/steps/tool.html"
    # The template gets these as `step.body.values`. Everyone who sees the chat sees them.
    values: dict[str, Any] = field(default_factory=dict)
    is_open: bool = False


@dataclass(frozen=True)
class Card:
    """The card that the chat shows for each call to one tool."""

    # The id of a symbol in static/icons.svg.
    icon: str
    title: Promise | str
    body: Callable[[ShownCall], CardBody] = lambda call: CardBody()
    # The result for people, from the call and its citable sources' texts. None shows the model's.
    result: Callable[[ShownCall, list[str]], str] | None = None
    # Whether only the newest open card of this tool stays open.
    closes_earlier: bool = False
    # Whether everyone sees the result, and not only those who may edit the GPT.
    result_is_public: bool = False
    # Whether a person or a flow's rule is given the best few sources as the result.
    is_search: bool = False
    # The arguments that only those who may edit the GPT see.
    private_arguments: tuple[str, ...] = ()
