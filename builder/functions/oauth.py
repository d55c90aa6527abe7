"""OAuth 2 for each person: the authorization code flow with PKCE, and refreshing."""

import base64
import hashlib
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from urllib.parse import quote, quote_plus, urlencode, urlsplit

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from builder.accounts import vault
from builder.accounts.models import Asker, digest
from builder.functions import credentials
from builder.functions.models import Grant
from builder.functions.schema import Function, origin
from builder.lib import database, event_loop, outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from builder.lib.redaction import redact

EARLY = timedelta(seconds=30)
FORM = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}

# Many servers take a refresh token only once, and calls are made together.
_locks = [threading.Lock() for _ in range(64)]


class SignInNeeded(Exception):
    pass


class TokenRefused(outbound.RequestFailed):
    """The server will give no token for this code or refresh token."""


@dataclass(frozen=True)
class OAuthClient:
    function: Function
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
            **({"scope": auth.scope} if auth.scope else {}),
            **self._resource,
        }
        parts = urlsplit(auth.authorization_url)
        query = "&".join(filter(None, [parts.query, urlencode(fields, quote_via=quote)]))
        return parts._replace(query=query, fragment="").geturl()

    def sign_in(self, code: str, redirect_uri: str, verifier: str) -> None:
        proof = {"code": code, "redirect_uri": redirect_uri, "code_verifier": verifier}
        self._keep(self._tokens({"grant_type": "authorization_code", **proof}), "")

    def credential(self, refused: Credential | None = None) -> Credential:
        # A refresh token may be good for one use only.
        name = f"{self._audience} {self.asker}"
        with _locks[hash(name) % len(_locks)], database.exclusive(name):
            grant = self.grants.first()
            try:
                access, refresh = json.loads(vault.unseal(grant.sealed)) if grant else ("", "")
            except vault.DecryptionFailed:
                access = refresh = ""
            expired = grant and grant.expires_at and grant.expires_at < timezone.now() + EARLY
            if access and not expired and _bearer(access) != refused:
                return _bearer(access)
            if refresh:
                with suppress(TokenRefused):
                    tokens = self._tokens({"grant_type": "refresh_token", "refresh_token": refresh})
                    return _bearer(self._keep(tokens, refresh))
            self.grants.filter(sealed=grant.sealed if grant else "").delete()
            raise SignInNeeded

    @property
    def grants(self) -> QuerySet[Grant]:
        return Grant.objects.filter(audience=self._audience, **self.asker.fields)

    @property
    def _audience(self) -> str:
        """If the builder changes where tokens go, those given before are not used."""
        function, auth = self.function, self.function.auth
        return digest(
            f"{function.id} {origin(function.url)} {auth.client_id} {auth.token_url} {auth.scope}"
        )

    @property
    def _resource(self) -> dict[str, str]:
        return {"resource": self.function.url} if self.function.kind == "mcp" else {}

    def _tokens(self, fields: dict[str, str]) -> dict[str, Any]:
        client_id, fields = self.function.auth.client_id, fields | self._resource
        named = {"client_id": client_id} | ({"client_secret": self.secret} if self.secret else {})
        status, reply = self._post(fields | named, {})
        # Servers differ in where they want the client's secret.
        if self.secret and (status == 401 or reply.get("error") == "invalid_client"):
            pair = f"{quote_plus(client_id)}:{quote_plus(self.secret)}"
            status, reply = self._post(fields, {"Authorization": credentials.basic(pair)})
        token = reply.get("access_token")
        if isinstance(token, str) and token and token.isascii() and token.isprintable():
            return reply
        why = str(reply.get("error_description") or reply.get("error") or f"HTTP {status}")
        for secret in (self.secret, fields.get("refresh_token", "")):
            why = redact(why[:2000], secret)
        fault = outbound.RequestFailed if status == 429 or status >= 500 else TokenRefused
        raise fault(_("The sign-in server gave no token: %(why)s") % {"why": why[:300]})

    def _post(self, fields: dict[str, str], headers: dict[str, str]) -> tuple[int, dict[str, Any]]:
        url, body = self.function.auth.token_url, urlencode(fields).encode()
        request = outbound.OutboundRequest(
            "POST", url, content=body, headers=FORM | headers, follow=False
        )
        reply = event_loop.submit(outbound.fetch(request, self.allowed)).result()
        try:
            return reply.status, dict(json.loads(reply.body))
        except (ValueError, TypeError, RecursionError):
            return reply.status, {}

    def _keep(self, tokens: dict[str, Any], earlier_refresh: str) -> str:
        seconds = str(tokens.get("expires_in")).partition(".")[0]
        life = (
            timedelta(seconds=int(seconds)) if seconds.isdecimal() and len(seconds) < 10 else None
        )
        pair = [tokens["access_token"], str(tokens.get("refresh_token") or earlier_refresh)]
        fields = {
            "function": self.function.id,
            "sealed": vault.seal(json.dumps(pair)),
            "expires_at": timezone.now() + life if life else None,
        }
        Grant.objects.update_or_create(fields, audience=self._audience, **self.asker.fields)
        return str(pair[0])


def _bearer(token: str) -> Credential:
    return Credential({"Authorization": f"Bearer {token}"})
