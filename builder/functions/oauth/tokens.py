"""Asks a token endpoint for tokens, proving who the client is in the way that it takes."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote_plus, urlencode

from django.utils import timezone
from django.utils.translation import gettext as _

from builder.functions import credentials
from builder.functions.http import FORM
from builder.functions.oauth import exchange
from builder.functions.schema import fits_in_header
from builder.lib import outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.redaction import redact

IN_BODY = "client_secret_post"
IN_HEADER = "client_secret_basic"
NO_SECRET = "none"
# The errors by which servers say that they do not know a client.
UNKNOWN_CLIENT = ("invalid_client", "unauthorized_client")
HEADERS = {"Content-Type": FORM, "Accept": "application/json"}


class TokenRefused(outbound.RequestFailed):
    """The server will give no token for this code or refresh token."""


class ClientRefused(TokenRefused):
    """The server will give no token to this client."""


@dataclass(frozen=True)
class OAuthTokens:
    """What a grant holds. Either token may be empty."""

    access: str = field(default="", repr=False)
    refresh: str = field(default="", repr=False)
    expires_at: datetime | None = None


@dataclass(frozen=True)
class TokenEndpoint:
    """Where one client gets its tokens."""

    url: str
    client_id: str
    secret: str = field(repr=False)
    # The ways of sending the secret, in the order in which they are tried.
    secret_methods: list[str]
    resource: str
    allowed: AllowedHosts
    # Whether a server named the address, and not the builder.
    is_discovered: bool

    def request(self, fields: dict[str, str]) -> OAuthTokens:
        """The tokens for a code or a refresh token. Raises RequestFailed."""
        if self.is_discovered:
            exchange.check_discovered(self.url, self.allowed)
        if self.resource:
            fields = fields | {"resource": self.resource}
        for method in self.secret_methods if self.secret else [NO_SECRET]:
            reply = self._post(fields, method)
            if not _refuses_client(reply):
                break
        given = exchange.fields_of(reply)
        access = given.get("access_token")
        if isinstance(access, str) and access and fits_in_header(access):
            refresh = str(given.get("refresh_token") or fields.get("refresh_token", ""))
            return OAuthTokens(access, refresh, _expiry(given.get("expires_in")))
        why = exchange.complaint(reply)
        for secret in (self.secret, fields.get("refresh_token", "")):
            why = redact(why, secret)
        message = _("The sign-in server gave no token: %(why)s") % {"why": why[:300]}
        if exchange.is_outage(reply):
            raise outbound.RequestFailed(message)
        if _refuses_client(reply):
            raise ClientRefused(message)
        raise TokenRefused(message)

    def _post(self, fields: dict[str, str], method: str) -> outbound.OutboundResponse:
        fields = dict(fields)
        headers = dict(HEADERS)
        # MCP's SDKs send the id in the body beside the header, and some servers rely on that.
        if method != IN_HEADER or self.is_discovered:
            fields["client_id"] = self.client_id
        if method == IN_BODY:
            fields["client_secret"] = self.secret
        if method == IN_HEADER:
            login = f"{quote_plus(self.client_id)}:{quote_plus(self.secret)}"
            headers["Authorization"] = credentials.basic(login)
        request = outbound.OutboundRequest(
            "POST", self.url, content=urlencode(fields).encode(), headers=headers, follow=False
        )
        return exchange.send(request, self.allowed)


def _refuses_client(reply: outbound.OutboundResponse) -> bool:
    error = exchange.fields_of(reply).get("error")
    return error in UNKNOWN_CLIENT or (reply.status == 401 and error != "invalid_grant")


def _expiry(expires_in: Any) -> datetime | None:
    """When a token expires. Servers give its seconds as a number or as text, or not at all."""
    seconds = str(expires_in).partition(".")[0]
    if not seconds.isdecimal() or len(seconds) >= 10 or int(seconds) == 0:
        return None
    return timezone.now() + timedelta(seconds=int(seconds))
