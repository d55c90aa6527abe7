"""Finds where people sign in to an MCP server, from its address alone (RFC 9728 and RFC 8414)."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from django.utils.translation import gettext as _

from builder.functions import schema
from builder.functions.json_schemas import list_or_empty
from builder.functions.oauth import exchange
from builder.lib import outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.outbound import OutboundRequest, RequestFailed

SECONDS = 10
PROBE = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
PROBE_HEADERS = {"Accept": "application/json, text/event-stream"}
CHALLENGE_FIELD = re.compile(r'([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))')
# These mean something to the sign-in server, and not to the MCP server that lists them.
ISSUERS_SCOPES = ("openid", "offline_access")
# Microsoft Entra writes this in its issuer at the addresses that serve many organisations.
ANY_TENANT = "{tenantid}"


class NoMetadata(RequestFailed):
    """The server publishes nothing about signing in."""


@dataclass(frozen=True)
class SignInServer:
    """The authorization server of an MCP server, and what to ask it for."""

    # As the MCP server names it, less any final slash. Clients and tokens are tied to this.
    issuer: str
    # As it names itself.
    own_name: str
    # Whether it promises to give that name when it sends a person back (RFC 9207).
    names_itself: bool
    authorization_url: str
    token_url: str
    # Empty if clients cannot register themselves.
    registration_url: str
    # How it takes a client's secret. Empty if it does not say.
    secret_methods: list[str]
    promises_pkce: bool
    # Exactly as it was published.
    resource: str
    scope: str


def discover(url: str, allowed: AllowedHosts, known_issuer: str = "") -> SignInServer:
    """The sign-in server for an address: `known_issuer` while it is named. Raises RequestFailed."""
    probe = OutboundRequest("POST", url, json=PROBE, headers=PROBE_HEADERS)
    reply = _send(probe, allowed)
    challenge = challenge_fields(reply.headers.get("www-authenticate", ""))
    places = _resource_metadata_urls(url, challenge.get("resource_metadata", ""))
    # Before June 2025, an MCP server was its own issuer and had no such document.
    about = _first_with("authorization_servers", places, allowed) or {
        "resource": url.partition("#")[0],
        "authorization_servers": [_root(url)],
    }
    resource = _checked_resource(about.get("resource"), url)
    issuers = _words(about["authorization_servers"]) or [""]
    issuer = next((each for each in issuers if each.rstrip("/") == known_issuer), issuers[0])
    metadata = _issuer_metadata(issuer, allowed)
    registration_url = ""
    if metadata.get("registration_endpoint"):
        registration_url = _checked_url(metadata["registration_endpoint"], allowed)
    scopes = _words(challenge.get("scope", "").split()) or _words(about.get("scopes_supported"))
    return SignInServer(
        issuer=issuer.rstrip("/"),
        own_name=metadata["issuer"],
        names_itself=metadata.get("authorization_response_iss_parameter_supported") is True,
        authorization_url=_checked_url(metadata.get("authorization_endpoint"), allowed),
        token_url=_checked_url(metadata.get("token_endpoint"), allowed),
        registration_url=registration_url,
        secret_methods=_words(metadata.get("token_endpoint_auth_methods_supported")),
        promises_pkce=_promises_pkce(metadata),
        resource=resource,
        scope=_scope(scopes, _words(metadata.get("scopes_supported"))),
    )


def challenge_fields(header: str) -> dict[str, str]:
    """The parameters of a WWW-Authenticate header, by their names in lower case."""
    fields: dict[str, str] = {}
    for name, quoted, bare in CHALLENGE_FIELD.findall(header[:8000]):
        fields.setdefault(name.lower(), re.sub(r"\\(.)", r"\1", quoted) or bare)
    return fields


def is_issuer(own_name: str, name: str) -> bool:
    """Whether a name is that of the issuer which calls itself `own_name`."""
    before, placeholder, after = own_name.partition(ANY_TENANT)
    if placeholder and before.count("/") >= 3:
        return bool(re.fullmatch(rf"{re.escape(before)}[\w.-]+{re.escape(after)}", name))
    return name == own_name


def _resource_metadata_urls(url: str, announced: str) -> list[str]:
    well_known = f"{_root(url)}/.well-known/oauth-protected-resource"
    path = urlsplit(url).path
    places = [announced, well_known + path.rstrip("/"), well_known]
    if path != "/" and path.endswith("/"):
        places.insert(1, well_known + path)
    return [place for place in places if place]


def _issuer_metadata(issuer: str, allowed: AllowedHosts) -> dict[str, Any]:
    root = _root(_checked_url(issuer, allowed))
    path = urlsplit(issuer).path.rstrip("/")
    places = [
        f"{root}/.well-known/oauth-authorization-server{path}",
        f"{root}/.well-known/openid-configuration{path}",
        f"{root}{path}/.well-known/openid-configuration",
    ]
    metadata = _first_with("issuer", places, allowed)
    if not metadata:
        message = _(
            "%(host)s does not say how to sign in. In the editor, enter its OAuth addresses or "
            "an API key."
        )
        raise NoMetadata(message % {"host": urlsplit(issuer).netloc})
    own_name = metadata["issuer"]
    if not (isinstance(own_name, str) and is_issuer(own_name.rstrip("/"), issuer.rstrip("/"))):
        message = _("The sign-in server %(issuer)s says that it is %(other)s, so it was not used.")
        raise RequestFailed(message % {"issuer": issuer, "other": _shown(own_name)})
    return metadata


def _first_with(key: str, places: list[str], allowed: AllowedHosts) -> dict[str, Any]:
    """The first JSON document at these addresses that has a key. It is empty if none has."""
    for place in dict.fromkeys(places):
        document = _document(place, allowed)
        if key in document:
            return document
    return {}


def _document(url: str, allowed: AllowedHosts) -> dict[str, Any]:
    # Redirects are followed here, as each must lead to HTTPS too.
    for _hop in range(outbound.MAX_REDIRECTS + 1):
        reply = _send(OutboundRequest("GET", _checked_url(url, allowed), follow=False), allowed)
        if reply.status == 200:
            return exchange.fields_of(reply)
        if not (300 <= reply.status < 400 and "location" in reply.headers):
            break
        try:
            url = urljoin(url, reply.headers["location"])
        except ValueError:
            break
    return {}


def _send(request: OutboundRequest, allowed: AllowedHosts) -> outbound.OutboundResponse:
    reply = exchange.send(request, allowed, SECONDS)
    # Going on to the next address could find another issuer, and so sign everyone out.
    if exchange.is_outage(reply):
        message = _("%(host)s cannot answer now (HTTP %(status)d). Try again later.")
        raise RequestFailed(
            message % {"host": urlsplit(request.url).netloc, "status": reply.status}
        )
    return reply


def _checked_url(url: Any, allowed: AllowedHosts) -> str:
    if not _is_url(url):
        message = _("The server gave “%(url)s” for signing in, which is not a web address.")
        raise RequestFailed(message % {"url": _shown(url)})
    exchange.check_discovered(url, allowed)
    return str(url)


def _is_url(url: Any) -> bool:
    # A browser reads a backslash as a slash, and so may find another host than we do.
    if not _words([url]) or "\\" in url or len(url) > schema.MAX_URL_LENGTH:
        return False
    try:
        schema.check_url(url)
    except ValueError:
        return False
    return True


def _checked_resource(resource: Any, url: str) -> str:
    """The resource that a server claims to be, if that covers the address which is called."""
    if resource == url:
        return url
    if _is_url(resource) and schema.origin(resource) == schema.origin(url):
        folder = urlsplit(resource).path.rstrip("/") + "/"
        if (urlsplit(url).path + "/").startswith(folder):
            return str(resource)
    message = _("The server says that it is %(other)s, which is not the address that was entered.")
    raise RequestFailed(message % {"other": _shown(resource)})


def _promises_pkce(metadata: dict[str, Any]) -> bool:
    methods = metadata.get("code_challenge_methods_supported")
    if methods is not None and "S256" not in _words(methods):
        raise RequestFailed(no_pkce_message())
    return methods is not None


def no_pkce_message() -> str:
    return _("The sign-in server does not offer PKCE with S256, which keeps a sign-in safe.")


def _scope(wanted: list[str], known: list[str]) -> str:
    """The scope to ask for, from what the MCP server wants and its sign-in server knows."""
    if known:
        wanted = [name for name in wanted if name in known or name not in ISSUERS_SCOPES]
    # Some give no refresh token without it. Alone, it would replace the server's default scope.
    if wanted and "offline_access" in known:
        wanted = [*wanted, "offline_access"]
    return " ".join(dict.fromkeys(wanted))


def _words(values: Any) -> list[str]:
    """The items of a list that are printable text."""
    texts = [value for value in list_or_empty(values) if isinstance(value, str)]
    return [text for text in texts if text and text.isprintable()]


def _root(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def _shown(value: Any) -> str:
    return "".join(filter(str.isprintable, str(value or "")[:200]))
