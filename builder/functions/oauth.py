"""OAuth 2 for each person: the authorization code flow with PKCE, and refreshing."""

import base64
import hashlib
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote, quote_plus, urlencode, urlsplit

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from builder.accounts import vault
from builder.accounts.models import Asker, digest
from builder.functions import credentials
from builder.functions.action import SignInNeeded
from builder.functions.base import BaseFunction
from builder.functions.http import FORM
from builder.functions.models import Grant
from builder.functions.schema import fits_in_header, origin
from builder.lib import database, event_loop, outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from builder.lib.redaction import redact

# A token that expires this soon is refreshed first.
EXPIRY_MARGIN = timedelta(seconds=30)
TOKEN_HEADERS = {"Content-Type": FORM, "Accept": "application/json"}

# Many servers take a refresh token only once, and calls are made together.
_locks = [threading.Lock() for _ in range(64)]


class TokenRefused(outbound.RequestFailed):
    """The server will give no token for this code or refresh token."""


@dataclass(frozen=True)
class OAuthTokens:
    """What a grant holds. Either may be empty."""

    access: str = field(default="", repr=False)
    refresh: str = field(default="", repr=False)


@dataclass(frozen=True)
class OAuthClient:
    """Signs one person in to one function's server, and keeps their token fresh."""

    function: BaseFunction
    asker: Asker
    secret: str = field(repr=False)
    allowed: AllowedHosts

    def sign_in_url(self, redirect_uri: str, state: str, verifier: str) -> str:
        auth = self.function.auth
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
        fields = {
            "response_type": "code",
            "client_id": auth.client_id,
            "redirect_uri": redirect_uri,
            "state": state,
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
        }
        if auth.scope:
            fields["scope"] = auth.scope
        fields |= self._resource
        parts = urlsplit(auth.authorization_url)
        query = "&".join(filter(None, [parts.query, urlencode(fields, quote_via=quote)]))
        return parts._replace(query=query, fragment="").geturl()

    def sign_in(self, code: str, redirect_uri: str, verifier: str) -> None:
        proof = {"code": code, "redirect_uri": redirect_uri, "code_verifier": verifier}
        self._store(self._request_tokens({"grant_type": "authorization_code", **proof}))

    def credential(self, refused: Credential | None = None) -> Credential:
        """The person's access token, refreshed if it is old or `refused`. Raises SignInNeeded."""
        # A refresh token may be good for one use only.
        name = f"{self._audience} {self.asker}"
        with _locks[hash(name) % len(_locks)], database.session_lock(name):
            grant = self.grants.first()
            if not grant:
                raise SignInNeeded
            tokens = _unseal(grant)
            credential = credentials.bearer(tokens.access)
            is_expired = grant.expires_at and grant.expires_at < timezone.now() + EXPIRY_MARGIN
            if tokens.access and not is_expired and credential != refused:
                return credential
            if tokens.refresh:
                with suppress(TokenRefused):
                    return credentials.bearer(self._refresh(tokens.refresh).access)
            self.grants.filter(sealed=grant.sealed).delete()
            raise SignInNeeded

    @property
    def grants(self) -> QuerySet[Grant]:
        return Grant.objects.filter(audience=self._audience, **self.asker.fields)

    @property
    def _audience(self) -> str:
        """A digest of where tokens go. If the builder changes that, earlier ones are not used."""
        function = self.function
        auth = function.auth
        return digest(
            f"{function.id} {origin(function.url)} {auth.client_id} {auth.token_url} {auth.scope}"
        )

    @property
    def _resource(self) -> dict[str, str]:
        if not self.function.oauth_resource:
            return {}
        return {"resource": self.function.oauth_resource}

    def _refresh(self, token: str) -> OAuthTokens:
        reply = self._request_tokens({"grant_type": "refresh_token", "refresh_token": token})
        return self._store(reply, earlier_refresh=token)

    def _request_tokens(self, fields: dict[str, str]) -> dict[str, Any]:
        """The token endpoint's reply, which has an access token. Raises RequestFailed."""
        client_id = self.function.auth.client_id
        fields = fields | self._resource
        client_fields = {"client_id": client_id}
        if self.secret:
            client_fields["client_secret"] = self.secret
        status, reply = self._post(fields | client_fields, headers={})
        # Servers differ in where they want the client's secret.
        if self.secret and (status == 401 or reply.get("error") == "invalid_client"):
            login = f"{quote_plus(client_id)}:{quote_plus(self.secret)}"
            status, reply = self._post(fields, headers={"Authorization": credentials.basic(login)})
        token = reply.get("access_token")
        if isinstance(token, str) and token and fits_in_header(token):
            return reply
        why = str(reply.get("error_description") or reply.get("error") or f"HTTP {status}")
        for secret in (self.secret, fields.get("refresh_token", "")):
            why = redact(why[:2000], secret)
        message = _("The sign-in server gave no token: %(why)s") % {"why": why[:300]}
        if status == 429 or status >= 500:
            raise outbound.RequestFailed(message)
        raise TokenRefused(message)

    def _post(self, fields: dict[str, str], headers: dict[str, str]) -> tuple[int, dict[str, Any]]:
        request = outbound.OutboundRequest(
            "POST",
            self.function.auth.token_url,
            content=urlencode(fields).encode(),
            headers=TOKEN_HEADERS | headers,
            follow=False,
        )
        reply = event_loop.submit(outbound.fetch(request, self.allowed)).result()
        try:
            return reply.status, dict(json.loads(reply.body))
        except (ValueError, TypeError, RecursionError):
            return reply.status, {}

    def _store(self, reply: dict[str, Any], earlier_refresh: str = "") -> OAuthTokens:
        refresh = str(reply.get("refresh_token") or earlier_refresh)
        tokens = OAuthTokens(access=reply["access_token"], refresh=refresh)
        fields = {
            "function": self.function.id,
            "sealed": vault.seal(json.dumps([tokens.access, tokens.refresh])),
            "expires_at": _expiry(reply.get("expires_in")),
        }
        Grant.objects.update_or_create(fields, audience=self._audience, **self.asker.fields)
        return tokens


def _unseal(grant: Grant) -> OAuthTokens:
    try:
        access, refresh = json.loads(vault.unseal(grant.sealed))
    except vault.DecryptionFailed:
        return OAuthTokens()
    return OAuthTokens(access, refresh)


def _expiry(expires_in: Any) -> datetime | None:
    """When a token expires. Servers give its seconds as a number or as text, or not at all."""
    seconds = str(expires_in).partition(".")[0]
    if not seconds.isdecimal() or len(seconds) >= 10 or int(seconds) == 0:
        return None
    return timezone.now() + timedelta(seconds=int(seconds))
