"""The action: one thing that a model can call, whatever kind of function it comes from."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential


class SignInNeeded(Exception):
    """Nothing was sent, as the person must first sign in to the function's server."""


class Answerer(Enum):
    """Who gives the result of a call."""

    SERVER = auto()
    # The program that called the API, or the person in the chat.
    CLIENT = auto()
    GPT = auto()


@dataclass(frozen=True)
class ReturnedPicture:
    """A picture that a call gave back, with the name that the result's text knows it by."""

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class ActionResult:
    """What the model is told of a call, and how the call ended."""

    text: str
    failed: bool = False
    # The request left, and no reply came: it may or may not have been carried out.
    unknown: bool = False
    # The server did not accept the credential, and so did nothing.
    unauthorized: bool = False
    pictures: list[ReturnedPicture] = field(default_factory=list)


# Takes the arguments, a credential, and the private hosts that are allowed. It runs on the shared
# event loop, so it must not block.
ActionHandler = Callable[
    [dict[str, Any], Credential, AllowedHosts], Coroutine[Any, Any, ActionResult]
]


@dataclass(frozen=True, kw_only=True)
class Action:
    """One thing that a model can call, such as an HTTP request or the tool of an MCP server."""

    name: str
    description: str
    # A JSON Schema of type object. A model is sent it as `plain_schema.merged` makes it.
    parameters: dict[str, Any]
    # The arguments that are added to every call. `parameters` does not have them.
    fixed: dict[str, Any] = field(default_factory=dict)
    # An HTTP method, or a word such as "MCP". A call's card shows it, before the host.
    method: str
    url: str = ""
    read_only: bool
    # See `asks_first`. "Always allow" is offered only where this is None.
    confirm: bool | None = None
    answerer: Answerer = Answerer.SERVER
    # Only an action that this server answers has one.
    call: ActionHandler | None = None

    @property
    def asks_first(self) -> bool:
        return asks_first(read_only=self.read_only, confirm=self.confirm)


def asks_first(*, read_only: bool, confirm: bool | None) -> bool:
    """Whether a call waits for approval: as `confirm` says, or else unless it only reads."""
    if confirm is None:
        return not read_only
    return confirm
