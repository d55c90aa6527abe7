"""OAuth 2 for one person: the authorization code flow with PKCE, and refreshing."""

import base64
import hashlib
import json
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from builder.accounts import vault
from builder.accounts.models import Asker, digest
from builder.functions import credentials
from builder.functions.action import SignInNeeded
from builder.functions.base import BaseFunction
from builder.functions.models import Grant, Registration
from builder.functions.oauth import discovery, registration, tokens
from builder.functions.oauth.attempts import SignInRequest
from builder.functions.oauth.tokens import OAuthTokens, TokenEndpoint
from builder.functions.schema import origin
from builder.lib import database
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from builder.lib.outbound import TIMEOUT_SECONDS, RequestFailed

# A token that expires this soon is refreshed first.
EXPIRY_MARGIN = timedelta(seconds=30)
# Longer than a refresh can take. After it, the worker that began one is taken to have died.
REFRESH_LEASE = timedelta(seconds=3 * TIMEOUT_SECONDS)
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class OAuthClient:
    """Signs one person in to one function's server, and keeps their token fresh."""

    function: BaseFunction
    asker: Asker
    secret: str = field(repr=False)
    allowed: AllowedHosts

    def begin(self, redirect_uri: str, doubts_client: bool) -> tuple[str, SignInRequest]:
        """The address to send the person to, and what `finish` needs. Raises RequestFailed.

        With `doubts_client`, a client that we registered is first tried at the token endpoint.
        """
        auth = self.function.auth
        request = SignInRequest(
            state=secrets.token_urlsafe(32),
            verifier=secrets.token_urlsafe(48),
            redirect_uri=redirect_uri,
            audience=self._audience,
        )
        if not auth.is_discovered:
            asked = {"client_id": auth.client_id, "scope": auth.scope, "resource": self._resource()}
            return _sign_in_url(auth.authorization_url, request, asked), request
        server = registration.find_server(self.function, self.allowed)
        client = registration.client_at(server, self.function, redirect_uri, self.allowed)
        if doubts_client and auth.registers_itself and self._is_forgotten(client, request):
            client = registration.client_at(server, self.function, redirect_uri, self.allowed)
        request = replace(
            request,
            registration_id=client.pk,
            issuer=server.own_name,
            names_itself=server.names_itself,
        )
        resource = self._resource(client)
        asked = {"client_id": client.client_id, "scope": client.scope, "resource": resource}
        return _sign_in_url(server.authorization_url, request, asked), request

    def finish(self, request: SignInRequest, answer: Mapping[str, str]) -> None:
        """Trades the code in the server's answer for tokens. Raises RequestFailed."""
        client = Registration.objects.filter(pk=request.registration_id or 0).first()
        if request.audience != self._audience or (request.registration_id and not client):
            raise RequestFailed(_("The action was changed meanwhile. Sign in again."))
        _check_issuer(request, answer.get("iss"))
        if not answer.get("code"):
            if answer.get("error") in tokens.UNKNOWN_CLIENT:
                self._retire(client)
            if answer.get("error") == "access_denied" and not answer.get("error_description"):
                raise RequestFailed(_("Access was not allowed."))
            why = answer.get("error_description") or answer.get("error", "")
            raise RequestFailed(_("The server said: %(why)s") % {"why": why[:300]})
        given = self._request_tokens(client, _proof(request, answer["code"]))
        fields = _as_fields(given) | {"function": self.function.id, "registration": client}
        Grant.objects.update_or_create(fields, audience=self._audience, **self.asker.fields)

    def credential(self, refused: Credential | None = None) -> Credential:
        """The person's access token, refreshed if it is old or `refused`. Raises SignInNeeded."""
        if refused:
            self._sign_out_if_issuer_changed()
        first = None
        while grant := self.grants.select_related("registration").first():
            first = first or grant
            access = _unseal(grant).access
            credential = credentials.bearer(access)
            is_old = grant.expires_at and grant.expires_at < timezone.now() + EXPIRY_MARGIN
            # What another call has just fetched is as fresh as a token can be.
            if access and (grant.sealed != first.sealed or not (is_old or credential == refused)):
                return credential
            if _claim(grant):
                return self._refresh(grant)
            database.release_connection()
            time.sleep(POLL_SECONDS)
        raise SignInNeeded

    @property
    def grants(self) -> QuerySet[Grant]:
        return Grant.objects.filter(audience=self._audience, **self.asker.fields)

    @property
    def _audience(self) -> str:
        """A digest of where tokens go. If the builder changes that, earlier ones are not used."""
        function = self.function
        auth = function.auth
        # One host may have many MCP servers, each with tokens of its own.
        server = function.url if auth.is_discovered else origin(function.url)
        return digest(f"{function.id} {server} {auth.client_id} {auth.token_url} {auth.scope}")

    def _resource(self, client: Registration | None = None) -> str:
        if self.function.auth.omit_resource:
            return ""
        return client.resource if client else self.function.oauth_resource

    def _is_forgotten(self, client: Registration, request: SignInRequest) -> bool:
        """Whether the server refuses the client itself, before it looks at a made-up code."""
        try:
            self._request_tokens(client, _proof(request, secrets.token_urlsafe(16)))
        except RequestFailed as error:
            return isinstance(error, tokens.ClientRefused)
        return False

    def _sign_out_if_issuer_changed(self) -> None:
        """Deletes tokens of an issuer that the server has left, as no refresh would help."""
        grant = self.grants.select_related("registration").first()
        if not (grant and grant.registration):
            return
        issuer = grant.registration.issuer
        database.release_connection()
        with suppress(RequestFailed):
            if discovery.discover(self.function.url, self.allowed, issuer).issuer != issuer:
                self.grants.filter(sealed=grant.sealed).delete()

    def _refresh(self, grant: Grant) -> Credential:
        """Refreshes a grant that was claimed. Only the server's refusal deletes it."""
        # Meanwhile the person may sign out, or sign in anew.
        unchanged = Grant.objects.filter(pk=grant.pk, sealed=grant.sealed)
        refresh_token = _unseal(grant).refresh
        try:
            if refresh_token:
                with suppress(tokens.TokenRefused):
                    proof = {"grant_type": "refresh_token", "refresh_token": refresh_token}
                    given = self._request_tokens(grant.registration, proof)
                    unchanged.update(**_as_fields(given))
                    return credentials.bearer(given.access)
            unchanged.delete()
            raise SignInNeeded
        finally:
            unchanged.update(refreshing_until=None)

    def _request_tokens(self, client: Registration | None, proof: dict[str, str]) -> OAuthTokens:
        endpoint = self._endpoint(client)
        database.release_connection()
        try:
            return endpoint.request(proof)
        except tokens.ClientRefused:
            self._retire(client)
            raise

    def _endpoint(self, client: Registration | None) -> TokenEndpoint:
        auth = self.function.auth
        typed = TokenEndpoint(
            url=auth.token_url,
            client_id=auth.client_id,
            secret=self.secret,
            # Servers differ in where they want the client's secret.
            secret_methods=[tokens.IN_BODY, tokens.IN_HEADER],
            resource=self._resource(client),
            allowed=self.allowed,
            is_discovered=bool(client),
        )
        if not client:
            return typed
        secret = self.secret
        if not auth.client_id:
            secret = ""
            with suppress(vault.DecryptionFailed):
                secret = vault.unseal(client.sealed_secret)
        return replace(
            typed,
            url=client.token_url,
            client_id=client.client_id,
            secret=secret,
            secret_methods=client.secret_methods.split(),
        )

    def _retire(self, client: Registration | None) -> None:
        """Has the next sign-in register anew, if this client is one that we registered."""
        if client and not self.function.auth.client_id:
            Registration.objects.filter(pk=client.pk).update(is_retired=True)


def _sign_in_url(address: str, request: SignInRequest, asked: dict[str, str]) -> str:
    challenge = base64.urlsafe_b64encode(hashlib.sha256(request.verifier.encode()).digest())
    fields = {
        "response_type": "code",
        "redirect_uri": request.redirect_uri,
        "state": request.state,
        "code_challenge": challenge.decode().rstrip("="),
        "code_challenge_method": "S256",
    }
    fields |= {name: value for name, value in asked.items() if value}
    parts = urlsplit(address)
    query = "&".join(filter(None, [parts.query, urlencode(fields, quote_via=quote)]))
    return parts._replace(query=query, fragment="").geturl()


def _proof(request: SignInRequest, code: str) -> dict[str, str]:
    return {
        "grant_type": "authorization_code",
        "code": code,
        "redirect_uri": request.redirect_uri,
        "code_verifier": request.verifier,
    }


def _check_issuer(request: SignInRequest, name: str | None) -> None:
    """Refuses an answer from another server than the person was sent to (RFC 9207)."""
    if not request.issuer or (name is None and not request.names_itself):
        return
    if not discovery.is_issuer(request.issuer, name or ""):
        raise RequestFailed(_("The answer came from another server than the one that was asked."))


def _claim(grant: Grant) -> bool:
    """Takes the sole right to refresh a grant, unless it has changed since it was read.

    A server that is sent one refresh token twice may revoke all of that person's tokens.
    """
    now = timezone.now()
    is_free = Q(refreshing_until=None) | Q(refreshing_until__lt=now)
    unchanged = Grant.objects.filter(is_free, pk=grant.pk, sealed=grant.sealed)
    return bool(unchanged.update(refreshing_until=now + REFRESH_LEASE))


def _as_fields(given: OAuthTokens) -> dict[str, Any]:
    return {
        "sealed": vault.seal(json.dumps([given.access, given.refresh])),
        "expires_at": given.expires_at,
        "refreshing_until": None,
    }


def _unseal(grant: Grant) -> OAuthTokens:
    try:
        access, refresh = json.loads(vault.unseal(grant.sealed))
    except vault.DecryptionFailed:
        return OAuthTokens()
    return OAuthTokens(access, refresh)
