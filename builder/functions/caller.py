"""Calls a function's actions with the right credential, and only on the hosts that it may reach."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from builder.accounts.models import Asker
from builder.functions import credentials, fixed_values
from builder.functions.action import Action, ActionResult
from builder.functions.base import BaseFunction
from builder.functions.models import PrivateHost
from builder.functions.oauth.client import OAuthClient
from builder.functions.schema import origin
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from builder.lib.database import in_thread
from builder.lib.outbound import RequestFailed
from builder.lib.redaction import redact


@dataclass(frozen=True)
class FunctionCaller:
    """Calls one function's actions for one person. Its methods run on `builder.lib.event_loop`."""

    function: BaseFunction
    asker: Asker
    secret: str = field(repr=False)
    allowed: AllowedHosts

    @classmethod
    def of(
        cls,
        function: BaseFunction,
        owner_id: int,
        asker: Asker,
        hosts_open_to: Callable[[int | None], AllowedHosts] = PrivateHost.objects.open_to,
    ) -> "FunctionCaller":
        """The caller of a saved function. To make many, pass a cached `hosts_open_to`."""
        return cls(
            function=function,
            asker=asker,
            secret=credentials.reveal(function, owner_id),
            allowed=hosts_open_to(None if function.untrusted else owner_id),
        )

    async def call(self, action: Action, arguments: dict[str, Any]) -> ActionResult:
        """Calls an action that this server answers. Raises SignInNeeded."""
        result = await self._send(action, arguments | action.fixed)
        for _name, key in fixed_values.keys_in(self.function.fixed):
            result = replace(result, text=redact(result.text, key))
        return result

    async def _send(self, action: Action, arguments: dict[str, Any]) -> ActionResult:
        assert action.call
        if origin(action.url) != origin(self.function.url):
            return await action.call(arguments, Credential(), self.allowed)
        try:
            credential = await self.credential()
            result = await action.call(arguments, credential, self.allowed)
            if result.unauthorized and self.function.auth.kind == "oauth":
                refreshed = await self.credential(refused=credential)
                result = await action.call(arguments, refreshed, self.allowed)
        except RequestFailed as error:
            return ActionResult(str(error), failed=True)
        return result

    async def credential(self, refused: Credential | None = None) -> Credential:
        """The credential to send. With OAuth, it is another than the one that was `refused`."""
        auth = self.function.auth
        if auth.kind == "oauth":
            return await in_thread(partial(self.oauth.credential, refused))
        if auth.kind != "none" and not self.secret:
            raise RequestFailed(_("This action's secret has not been entered in the editor."))
        return credentials.as_credential(auth, self.secret)

    @property
    def oauth(self) -> OAuthClient:
        return OAuthClient(self.function, self.asker, self.secret, self.allowed)
