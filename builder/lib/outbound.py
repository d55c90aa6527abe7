"""The one door for HTTP to addresses that builders and models choose."""

import asyncio
import codecs
import ipaddress
import re
import socket
import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any
from urllib.parse import urlencode

import httpx2
from django.utils.translation import gettext as _

from builder.lib.addresses import AllowedHosts, IpAddress
from builder.lib.credential import Credential
from builder.lib.redaction import KEY_LEFT_OUT

TIMEOUT_SECONDS = 30
LOOK_UP_SECONDS = 10
MAX_BYTES = 2**20
# For a reply that a library reads through `SingleOriginTransport`.
MAX_STREAM_BYTES = 8 * MAX_BYTES
MAX_REDIRECTS = 5
HEADERS = {"User-Agent": "GPTsmith", "Accept-Encoding": "identity"}
# The encoding in an XML declaration or an HTML meta tag, unless it is a UTF.
DECLARED_CHARSET = re.compile(
    rb"""(?is)\s*(?:<\?xml[^>]*encoding|(?=<).*?<meta[^>]*charset)\s*=\s*["']?(?!utf)([\w-]+)"""
)

# A field of a multipart form: its name, then its file name, value and media type.
FormPart = tuple[str, tuple[str | None, str, str | None]]


@dataclass(frozen=True)
class OutboundRequest:
    """A request for `fetch`. Its body, if it has one, is `json`, `content` or `parts`."""

    method: str
    url: str
    json: Any = None
    content: bytes | None = None
    parts: list[FormPart] | None = None
    headers: dict[str, str] = field(default_factory=dict)
    # Whether redirects are followed.
    follow: bool = True


@dataclass(frozen=True)
class OutboundResponse:
    """The reply that `fetch` got, whatever its status."""

    # The address that answered, after any redirects.
    url: str
    redirected: bool
    status: int
    content_type: str
    # Empty unless the server named one that Python knows.
    charset: str
    body: bytes
    # Whether the body was longer than the limit, and lacks its end.
    cut: bool
    # By their names in lower case.
    headers: dict[str, str] = field(repr=False)

    @property
    def text(self) -> str:
        charset = self.charset or _declared_charset(self.body) or "utf-8"
        return self.body.decode(charset, "replace")


class RequestFailed(Exception):
    """No reply came. `delivered` is true where the server may have acted all the same."""

    def __init__(self, message: str, delivered: bool = False) -> None:
        super().__init__(message)
        self.delivered = delivered


class GuardedTransport(httpx2.AsyncHTTPTransport):
    """Connects only to addresses that are permitted. It has no cookies and no proxy."""

    def __init__(self, allowed: AllowedHosts, credential: Credential | None) -> None:
        super().__init__(verify=_tls_context())
        self.allowed = allowed
        self.credential = credential or Credential()
        # Whether any request has begun to be sent.
        self.delivered = False

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        headers = httpx2.Headers(request.headers)
        host = url.raw_host.decode()
        headers.update(HEADERS | self.credential.headers)
        # Another host at the same address must have its own certificate checked.
        headers["Connection"] = "close"
        if self.credential.query:
            url = url.copy_with(query=_with_keys(url.query, self.credential.query))
        extensions = {"sni_hostname": host, "trace": self._trace, "timeout": {"connect": 10}}
        candidates = await _permitted_addresses(host, _port(url), self.allowed)
        while True:
            # Connecting to the checked address leaves DNS no second chance to answer differently.
            address = url.copy_with(host=candidates.pop(0))
            pinned = httpx2.Request(
                request.method,
                address,
                headers=headers,
                stream=request.stream,
                extensions=extensions,
            )
            try:
                return await super().handle_async_request(pinned)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if not candidates:
                    raise

    async def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith("send_request_headers.started"):
            self.delivered = True


class SingleOriginTransport(GuardedTransport):
    """A guarded transport for a library that makes its own requests to one address."""

    def __init__(self, url: str, allowed: AllowedHosts, credential: Credential) -> None:
        super().__init__(allowed, credential)
        self._url = httpx2.URL(url)
        self.statuses: list[int] = []
        # The latest WWW-Authenticate header.
        self.challenge = ""

    def client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(transport=self, trust_env=False)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # Servers send /mcp on to /mcp/, and the reverse.
        has_moved = str(request.url).rstrip("/") != str(self._url).rstrip("/")
        if has_moved and self.credential.secrets:
            raise RequestFailed(redirect_message(self.credential.redact(str(request.url))))
        response = await super().handle_async_request(request)
        self.statuses.append(response.status_code)
        self.challenge = response.headers.get("www-authenticate", self.challenge)
        if response.headers.get("content-encoding", "identity") != "identity":
            raise RequestFailed(_("The server compressed its reply, though it was asked not to."))
        response.stream = CappedStream(response.stream)
        return response


class CappedStream(httpx2.AsyncByteStream):
    """The body of a reply, which raises RequestFailed when it grows too large."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for block in self._stream:
            size += len(block)
            if size > MAX_STREAM_BYTES:
                message = _("The reply is over the limit of %(size)d MB.")
                raise RequestFailed(message % {"size": MAX_STREAM_BYTES // 2**20})
            yield block

    async def aclose(self) -> None:
        await self._stream.aclose()


async def fetch(
    request: OutboundRequest,
    allowed: AllowedHosts,
    credential: Credential | None = None,
    max_bytes: int = MAX_BYTES,
    seconds: int = 0,
) -> OutboundResponse:
    """Sends a request and reads its reply, or raises RequestFailed.

    The address of every redirect is checked as the first is, and only the first request carries
    the credential. `seconds` is for all of them together.
    """
    seconds = seconds or TIMEOUT_SECONDS
    transport = GuardedTransport(allowed, credential)
    try:
        async with asyncio.timeout(seconds), transport:
            for hop in range(MAX_REDIRECTS + 1):
                response = await transport.handle_async_request(_as_httpx_request(request))
                if not (response.has_redirect_location and request.follow):
                    return await _read_response(
                        response, request.url, max_bytes, redirected=hop > 0
                    )
                request = _request_after_redirect(request, response)
                await response.aclose()
                if credential and credential.redact(request.url) != request.url:
                    raise RequestFailed(redirect_message(credential.redact(request.url)))
                transport.credential = Credential()
        message = _("The server redirected more than %(count)d times.") % {"count": MAX_REDIRECTS}
    except (RequestFailed, httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        message = failure_message(error, seconds)
    if credential:
        message = credential.redact(message)
    raise RequestFailed(message, transport.delivered)


def failure_message(error: BaseException, seconds: int) -> str:
    """The sentence that says why a request failed. `seconds` is the time that it was allowed."""
    if isinstance(error, RequestFailed):
        return str(error)
    if isinstance(error, TimeoutError):
        return _("No reply came within %(count)d seconds.") % {"count": seconds}
    return _("The request failed: %(cause)s") % {"cause": str(error) or type(error).__name__}


def redirect_message(url: str) -> str:
    """The sentence that says why a redirect to this address was not followed."""
    return _("The server redirected to %(url)s, and no secret follows a redirect.") % {"url": url}


def _with_keys(query: bytes, keys: dict[str, str]) -> bytes:
    """A query with these keys added, each in the place of the mark that an export left for it."""
    marks = [urlencode({name: KEY_LEFT_OUT}).encode() for name in keys]
    kept = [pair for pair in query.split(b"&") if pair and pair not in marks]
    return b"&".join([*kept, urlencode(keys).encode()])


def _as_httpx_request(request: OutboundRequest) -> httpx2.Request:
    headers = httpx2.Headers({"Accept": "application/json, */*;q=0.8"})
    headers.update(request.headers)
    return httpx2.Request(
        request.method,
        request.url,
        headers=headers,
        json=request.json,
        content=request.content,
        files=request.parts,
    )


async def check_not_withheld(url: str, allowed: AllowedHosts) -> None:
    """Raises RequestFailed if the address is on a host that is kept for admins. Nothing is sent."""
    try:
        target = httpx2.URL(url)
        host = target.raw_host.decode()
        port = _port(target)
        addresses = await _look_up(host, port)
    except (RequestFailed, httpx2.InvalidURL, ValueError):
        return
    if any(allowed.withholds(host, port, address) for address in addresses):
        raise RequestFailed(allowed.refusal(host, port, addresses))


async def check_permitted(url: str, allowed: AllowedHosts) -> None:
    """Raises RequestFailed if an address's host is not found or not permitted. Nothing is sent."""
    try:
        target = httpx2.URL(url)
        async with asyncio.timeout(LOOK_UP_SECONDS):
            await _permitted_addresses(target.raw_host.decode(), _port(target), allowed)
    except (httpx2.InvalidURL, OSError, ValueError) as error:
        raise RequestFailed(failure_message(error, LOOK_UP_SECONDS)) from None


async def check_secure(url: str, allowed: AllowedHosts) -> None:
    """Raises RequestFailed unless an address is permitted, and is HTTPS or on an allowed host."""
    try:
        target = httpx2.URL(url)
        host = target.raw_host.decode()
        port = _port(target)
        async with asyncio.timeout(LOOK_UP_SECONDS):
            permitted = await _permitted_addresses(host, port, allowed)
    except (httpx2.InvalidURL, OSError, ValueError) as error:
        raise RequestFailed(failure_message(error, LOOK_UP_SECONDS)) from None
    addresses = map(ipaddress.ip_address, permitted)
    if target.scheme != "https" and not all(allowed.lists(host, port, each) for each in addresses):
        message = _(
            "%(host)s does not use HTTPS, so it was not used for signing in. An admin can allow it "
            "under Settings → Network."
        )
        raise RequestFailed(message % {"host": host})


def _port(url: httpx2.URL) -> int:
    return url.port or (80 if url.scheme == "http" else 443)


async def _permitted_addresses(host: str, port: int, allowed: AllowedHosts) -> list[str]:
    """The host's addresses that may be connected to. Raises RequestFailed if there are none."""
    addresses = await _look_up(host, port)
    permitted = [str(address) for address in addresses if allowed.permits(host, port, address)]
    if not permitted:
        raise RequestFailed(allowed.refusal(host, port, addresses))
    return permitted


async def _look_up(host: str, port: int) -> list[IpAddress]:
    """The host's addresses, each once, in the resolver's order."""
    try:
        records = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except socket.gaierror:
        raise RequestFailed(_("The host %(host)s was not found.") % {"host": host}) from None
    addresses = [ipaddress.ip_address(socket_address[0]) for *_rest, socket_address in records]
    return list(dict.fromkeys(addresses))


def _request_after_redirect(request: OutboundRequest, response: httpx2.Response) -> OutboundRequest:
    target = httpx2.URL(request.url).join(response.headers["location"])
    if target.scheme not in ("http", "https"):
        raise RequestFailed(_("The server redirected to something other than a web address."))
    status = response.status_code
    if status == 303 or (status in (301, 302) and request.method == "POST"):
        return OutboundRequest("GET", str(target))
    return replace(request, url=str(target))


async def _read_response(
    response: httpx2.Response, url: str, max_bytes: int, redirected: bool
) -> OutboundResponse:
    body = bytearray()
    async for block in response.aiter_bytes():
        body += block
        if len(body) > max_bytes:
            break
    await response.aclose()
    cut = len(body) > max_bytes
    del body[max_bytes:]
    content_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return OutboundResponse(
        url=url,
        redirected=redirected,
        status=response.status_code,
        content_type=content_type,
        charset=_codec_name(response.charset_encoding or ""),
        body=bytes(body),
        cut=cut,
        headers=dict(response.headers),
    )


def _declared_charset(body: bytes) -> str:
    """The encoding that XML or HTML declares. If that can be read as ASCII, it is not UTF-16."""
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    declared = DECLARED_CHARSET.match(body[:1024])
    if not declared:
        return ""
    return _codec_name(declared[1].decode())


def _codec_name(label: str) -> str:
    """Python's name for the text encoding with this label, or nothing if it has none."""
    try:
        name = codecs.lookup(label).name
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        return ""
    # Servers name these and mean their supersets, as browsers know.
    return {"gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252"}.get(name, name)


@cache
def _tls_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
