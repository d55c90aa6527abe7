"""The kinds of function, and calling one with the right credential."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from builder.accounts.models import Asker
from builder.functions import credentials, http, oauth
from builder.functions.action import Action, ActionResult
from builder.functions.kinds import python
from builder.functions.kinds.mcp import client
from builder.functions.kinds.openapi import requests
from builder.functions.models import PrivateHost
from builder.functions.schema import Function, origin
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from builder.lib.database import in_thread
from builder.lib.outbound import RequestFailed

KINDS: dict[str, Callable[[Any], list[Action]]] = {
    "http": http.actions,
    "openapi": requests.actions,
    "mcp": client.actions,
    "python": python.actions,
    "gpt": lambda function: [],
    "client": lambda function: [],
}


def actions(function: Function) -> list[Action]:
    return KINDS[function.kind](function)


@dataclass(frozen=True)
class FunctionCaller:
    """Calls one function's actions for one person. Its methods run on `builder.lib.event_loop`."""

    function: Function
    asker: Asker
    secret: str
    allowed: AllowedHosts

    @classmethod
    def of(
        cls, function: Function, owner_id: int, asker: Asker, typed: str = ""
    ) -> "FunctionCaller":
        secret = typed or credentials.reveal(function, owner_id)
        allowed = PrivateHost.objects.open_to(None if function.untrusted else owner_id)
        return cls(function, asker, secret, allowed)

    async def call(self, action: Action, arguments: dict[str, Any]) -> ActionResult:
        """Raises oauth.SignInNeeded."""
        if origin(action.url) != origin(self.function.url):
            return await action.call(arguments, Credential(), self.allowed)
        try:
            credential = await self.credential()
            outcome = await action.call(arguments, credential, self.allowed)
            if outcome.unauthorized and self.function.auth.kind == "oauth":
                outcome = await action.call(
                    arguments, await self.credential(credential), self.allowed
                )
        except RequestFailed as error:
            return ActionResult(str(error), failed=True)
        return outcome

    async def credential(self, refused: Credential | None = None) -> Credential:
        auth = self.function.auth
        if auth.kind == "oauth":
            return await in_thread(partial(self.oauth.credential, refused))
        if auth.kind != "none" and not self.secret:
            raise RequestFailed(_("This function's secret has not been entered in the editor."))
        return credentials.present(auth, self.secret)

    @property
    def oauth(self) -> oauth.OAuthClient:
        return oauth.OAuthClient(self.function, self.asker, self.secret, self.allowed)
