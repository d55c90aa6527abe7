"""What every kind of function comes down to."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential


@dataclass(frozen=True)
class ActionResult:
    text: str
    failed: bool = False
    # The request left, and no reply came: it may or may not have been carried out.
    unknown: bool = False
    # The server did not accept the credential, and so did nothing.
    unauthorized: bool = False


@dataclass(frozen=True)
class Action:
    """One thing that a model can call: an HTTP function, an operation or an MCP tool."""

    name: str
    description: str
    parameters: dict[str, Any]
    method: str
    url: str
    read_only: bool
    # True always asks and False never does. None asks unless it only reads, or has been allowed.
    confirm: bool | None
    # Takes the arguments, a credential, and the private hosts that are allowed.
    call: Callable[[dict[str, Any], Credential, AllowedHosts], Coroutine[Any, Any, ActionResult]]

    @property
    def asks_first(self) -> bool:
        return not self.read_only if self.confirm is None else self.confirm
