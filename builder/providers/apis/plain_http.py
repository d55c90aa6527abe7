"""HTTP for a model API that is spoken without an SDK."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import aiohttp

from builder.providers.apis.base import CONNECT_SECONDS, SILENCE_SECONDS, ModelServerAddress
from builder.providers.errors import HttpError


@asynccontextmanager
async def post(
    server: ModelServerAddress,
    path: str,
    body: dict[str, Any],
    headers: Mapping[str, str] | None = None,
) -> AsyncIterator[AsyncIterator[bytes]]:
    """Posts JSON, and gives the reply's body as it arrives. The key is for `headers` to carry."""
    async with _request("POST", server, path, headers, body) as response:
        yield response.content.iter_any()


async def get_json(
    server: ModelServerAddress, path: str, headers: Mapping[str, str] | None = None
) -> Any:
    async with _request("GET", server, path, headers) as response:
        return json.loads(await response.read())


@asynccontextmanager
async def _request(
    method: str,
    server: ModelServerAddress,
    path: str,
    headers: Mapping[str, str] | None,
    body: dict[str, Any] | None = None,
) -> AsyncIterator[aiohttp.ClientResponse]:
    session = _session(server.may_use_proxy)
    url = server.base_url.rstrip("/") + path
    # A redirect would carry a key in a header of the API's own to another host.
    request = session.request(method, url, json=body, headers=headers, allow_redirects=False)
    async with request as response:
        if response.status >= 300:
            retry_after = response.headers.get("Retry-After", "")
            raise HttpError(response.status, await _error_body(response), retry_after)
        yield response


async def _error_body(response: aiohttp.ClientResponse) -> object:
    body = await response.text(errors="replace")
    try:
        return json.loads(body)
    except ValueError:
        return body


@cache
def _session(may_use_proxy: bool) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        # By default, the 101st stream would wait for another to end.
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS),
        trust_env=may_use_proxy,
    )
