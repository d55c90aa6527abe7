"""Gets a function its client at a discovered sign-in server: a typed one, or by RFC 7591."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from builder.accounts import vault
from builder.accounts.models import digest
from builder.functions.base import BaseFunction
from builder.functions.models import Registration
from builder.functions.oauth import discovery, exchange
from builder.functions.oauth.discovery import SignInServer
from builder.functions.oauth.tokens import IN_BODY, IN_HEADER, NO_SECRET
from builder.functions.schema import fits_in_header
from builder.lib.addresses import LOOPBACK_HOSTS, AllowedHosts
from builder.lib.outbound import OutboundRequest, RequestFailed

# A secret that expires this soon could do so while someone is signing in.
EXPIRY_MARGIN = timedelta(minutes=30)


class ClientIdNeeded(RequestFailed):
    """The server registers no client for us, and the builder has typed none."""


def of(function: BaseFunction) -> QuerySet[Registration]:
    """The function's clients for its present address and typed client ID, the newest first."""
    return Registration.objects.filter(audience=_audience(function)).order_by("-pk")


def retire(function: BaseFunction) -> None:
    """Has the next sign-in start afresh. Those who are signed in keep their tokens."""
    of(function).update(is_retired=True)


def find_server(function: BaseFunction, allowed: AllowedHosts) -> SignInServer:
    """The function's sign-in server, if we can have a client there. Raises RequestFailed."""
    known_issuer = of(function).values_list("issuer", flat=True).first() or ""
    server = discovery.discover(function.url, allowed, known_issuer)
    if function.auth.client_id:
        # Microsoft Entra has PKCE and does not say so. A builder who registered there knows it.
        return server
    if not server.registration_url:
        message = _(
            "%(host)s needs a client ID. Register a client there with the callback URL that the "
            "editor shows for this action, and enter its ID and any secret."
        )
        raise ClientIdNeeded(message % {"host": urlsplit(server.issuer).netloc})
    if not server.promises_pkce:
        raise RequestFailed(discovery.no_pkce_message())
    return server


def client_at(
    server: SignInServer, function: BaseFunction, redirect_uri: str, allowed: AllowedHosts
) -> Registration:
    """The client to sign in with, registered now if none will do. Raises RequestFailed."""
    _forget_other_issuers(function, server)
    wanted = {"redirect_uri": redirect_uri, "scope": function.auth.scope or server.scope}
    current = of(function).filter(is_retired=False, **wanted)
    client = next(filter(_is_usable, current), None)
    if not client:
        client = Registration(
            function=function.id, audience=_audience(function), issuer=server.issuer, **wanted
        )
    if function.auth.client_id:
        client.client_id = function.auth.client_id
        client.secret_methods = " ".join(_secret_methods(server))
    elif not client.pk:
        _register(client, server, allowed)
        of(function).filter(is_retired=True, grants=None).delete()
    client.token_url = server.token_url
    client.resource = server.resource
    if not client.pk:
        client.save()
    at_issuer = of(function).filter(issuer=server.issuer)
    at_issuer.update(token_url=server.token_url, resource=server.resource)
    return client


def _forget_other_issuers(function: BaseFunction, server: SignInServer) -> None:
    """Deletes the clients of an issuer that is no longer named, and with them their tokens."""
    others = of(function).exclude(issuer=server.issuer)
    if function.auth.client_id and others.filter(is_retired=False).exists():
        message = _(
            "The server now sends people to %(issuer)s to sign in, and this action's client is "
            "from elsewhere. In the editor, enter a client of that server, or press Register again."
        )
        raise RequestFailed(message % {"issuer": server.issuer})
    others.delete()


def _is_usable(client: Registration) -> bool:
    if client.expires_at and client.expires_at < timezone.now() + EXPIRY_MARGIN:
        return False
    try:
        vault.unseal(client.sealed_secret)
    except vault.DecryptionFailed:
        return False
    return True


def _secret_methods(server: SignInServer) -> list[str]:
    """The ways of sending a secret that the server takes, in the order to try them."""
    if not server.secret_methods:
        # The header is the default, but not every server that says nothing knows that.
        return [IN_HEADER, IN_BODY]
    offered = [method for method in (IN_BODY, IN_HEADER) if method in server.secret_methods]
    return offered or [NO_SECRET]


def _register(client: Registration, server: SignInServer, allowed: AllowedHosts) -> None:
    """Has the server make a client, and fills in what it gave."""
    method = _secret_methods(server)[0]
    is_local = urlsplit(client.redirect_uri).hostname in LOOPBACK_HOSTS
    about_us = {
        "client_name": "GPTsmith",
        "application_type": "native" if is_local else "web",
        "redirect_uris": [client.redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    }
    if client.scope:
        about_us["scope"] = client.scope
    request = OutboundRequest("POST", server.registration_url, json=about_us, follow=False)
    reply = exchange.send(request, allowed)
    given = exchange.fields_of(reply)
    client.client_id = _text(given.get("client_id"))
    if reply.status not in (200, 201) or not client.client_id:
        message = _(
            "The sign-in server did not register GPTsmith: %(why)s. If you can register a client "
            "there yourself, enter its ID in the editor."
        )
        raise RequestFailed(message % {"why": exchange.complaint(reply)[:300].rstrip(".")})
    # The server may have chosen another way than was asked for.
    client.secret_methods = _text(given.get("token_endpoint_auth_method")).strip() or method
    client.sealed_secret = vault.seal(_text(given.get("client_secret")))
    expiry = given.get("client_secret_expires_at")
    if client.sealed_secret and expiry:
        with suppress(TypeError, ValueError, OverflowError, OSError):
            client.expires_at = datetime.fromtimestamp(expiry, UTC)


def _text(value: Any) -> str:
    return value if isinstance(value, str) and fits_in_header(value) else ""


def _audience(function: BaseFunction) -> str:
    return digest(f"{function.id} {function.url} {function.auth.client_id}")
