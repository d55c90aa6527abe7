"""The one door for HTTP to addresses that builders and models choose."""

import asyncio
import codecs
import ipaddress
import socket
import ssl
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import httpx2
from django.utils.translation import gettext as _

from builder.functions import addresses
from builder.functions.schema import origin

SECONDS = 30
MOST_BYTES = 2**20
MOST_REDIRECTS = 5


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    json: Any = None
    headers: dict[str, str] = field(default_factory=dict)
    # Dropped when a redirect leaves the origin.
    secret_headers: dict[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Reply:
    # The address that answered, after any redirects.
    url: str
    status: int
    content_type: str
    # Empty unless the server named one that Python knows.
    charset: str
    body: bytes
    cut: bool

    @property
    def text(self) -> str:
        return self.body.decode(self.charset or "utf-8", "replace")


class Failure(Exception):
    """No reply came. `delivered` is true where the server may have acted all the same."""

    def __init__(self, message: str, delivered: bool = False) -> None:
        super().__init__(message)
        self.delivered = delivered


async def fetch(
    request: Request, allowed: Collection[str], most_bytes: int = MOST_BYTES, seconds: int = 0
) -> Reply:
    seconds = seconds or SECONDS
    delivered = False

    async def trace(event: str, info: dict[str, Any]) -> None:
        nonlocal delivered
        delivered = delivered or event.endswith("send_request_headers.started")

    # A transport has no cookies and no proxy, and this one no connection from an earlier check.
    try:
        async with asyncio.timeout(seconds), httpx2.AsyncHTTPTransport(verify=_tls()) as transport:
            for _hop in range(MOST_REDIRECTS + 1):
                response = await _send(transport, request, allowed, trace)
                if not response.has_redirect_location:
                    return await _read(request.url, response, most_bytes)
                request = _redirected(request, response)
                await response.aclose()
        message = _("The server redirected more than %(count)d times.") % {"count": MOST_REDIRECTS}
    except Failure as error:
        message = str(error)
    except TimeoutError:
        message = _("No reply came within %(count)d seconds.") % {"count": seconds}
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        message = _("The request failed: %(cause)s") % {"cause": str(error) or type(error).__name__}
    raise Failure(message, delivered)


async def _send(
    transport: httpx2.AsyncHTTPTransport, request: Request, allowed: Collection[str], trace: Any
) -> httpx2.Response:
    url = httpx2.URL(request.url)
    host = url.raw_host.decode()
    headers = {
        "Host": url.netloc.decode(),
        "User-Agent": "GPTsmith",
        "Accept": "application/json, */*;q=0.8",
        "Accept-Encoding": "identity",
        # Another host at the same address must have its own certificate checked.
        "Connection": "close",
    }
    extensions = {"sni_hostname": host, "trace": trace, "timeout": {"connect": 10}}
    candidates = await _resolve(host, url.port or (80 if url.scheme == "http" else 443), allowed)
    while True:
        # Connecting to the checked address leaves DNS no second chance to answer differently.
        pinned = httpx2.Request(
            request.method,
            url.copy_with(host=candidates.pop(0)),
            headers=headers | request.headers | request.secret_headers,
            json=request.json,
            extensions=extensions,
        )
        try:
            return await transport.handle_async_request(pinned)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            if not candidates:
                raise


async def _resolve(host: str, port: int, allowed: Collection[str]) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except socket.gaierror:
        raise Failure(_("The host %(host)s was not found.") % {"host": host}) from None
    candidates = dict.fromkeys(ipaddress.ip_address(row[4][0]) for row in found)
    if usable := [str(a) for a in candidates if addresses.permitted(host, port, a, allowed)]:
        return usable
    refusal = _(
        "%(host)s is a private address, so it was not called. An admin can allow it under "
        "Settings → Network, or by adding it to GPTSMITH_PRIVATE_HOSTS."
    )
    raise Failure(refusal % {"host": host})


def _redirected(request: Request, response: httpx2.Response) -> Request:
    target = httpx2.URL(request.url).join(response.headers["location"])
    if target.scheme not in ("http", "https"):
        raise Failure(_("The server redirected to something other than a web address."))
    if origin(str(target)) != origin(request.url):
        request = replace(request, secret_headers={})
    status = response.status_code
    if status == 303 or (status in (301, 302) and request.method == "POST"):
        request = replace(request, method="GET", json=None)
    return replace(request, url=str(target))


async def _read(url: str, response: httpx2.Response, most_bytes: int) -> Reply:
    body = bytearray()
    async for block in response.aiter_bytes():
        body += block
        if len(body) > most_bytes:
            break
    await response.aclose()
    cut = len(body) > most_bytes
    del body[most_bytes:]
    content_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return Reply(url, response.status_code, content_type, _charset(response), bytes(body), cut)


def _charset(response: httpx2.Response) -> str:
    try:
        name = codecs.lookup(response.charset_encoding or "").name
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        return ""
    # Servers name these and mean their supersets, as browsers know.
    return {"gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252"}.get(name, name)


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
