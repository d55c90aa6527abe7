"""The calls to Anthropic's SDK."""

import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import lru_cache
from typing import Any

import anthropic
import httpx2

from builder.providers import complaints, errors
from builder.providers.apis.base import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    ModelRequest,
    ModelServerAddress,
    translated_transport_errors,
)

# A request needs this in order to have `thinking.block_binding`.
BLOCK_BINDING_BETA = "thinking-binding-controls-2026-08-01"
# The longest page of a listing.
MAX_LISTED_MODELS = 1000
# An empty account, and a limit on spending, both come as a 400.
OUT_OF_CREDIT = re.compile("credit balance is too low|reached your .{0,30}usage limits")


@asynccontextmanager
async def send(
    server: ModelServerAddress, request: ModelRequest
) -> AsyncIterator[AsyncIterator[bytes]]:
    """Gives a reply's raw bytes, for the reasons in `OpenAiApi.create`."""
    body = request.body
    headers = _headers(server)
    if "block_binding" in body.get("thinking", {}):
        headers["anthropic-beta"] = BLOCK_BINDING_BETA
    with complaints.advice_on_errors(request.settings), _translated_errors():
        async with _client(server).messages.with_streaming_response.create(
            model="", max_tokens=1, messages=[], stream=True, extra_body=body, extra_headers=headers
        ) as response:
            yield response.iter_bytes()


async def list_models(server: ModelServerAddress) -> dict[str, int | None]:
    with _translated_errors():
        async with _client(server).models.with_streaming_response.list(
            limit=MAX_LISTED_MODELS, extra_headers=_headers(server)
        ) as response:
            rows = json.loads(await response.read())["data"]
    return {
        str(row["id"]): int(row.get("max_input_tokens") or 0) or None
        for row in rows
        if row.get("lifecycle") != "retired"
    }


def output_format(schema: dict[str, Any]) -> dict[str, Any] | None:
    """A schema as structured outputs take it. None where they cannot hold a reply to it."""
    try:
        return {"type": "json_schema", "schema": anthropic.transform_schema(schema)}
    except (ValueError, TypeError, AssertionError):
        return None


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        with translated_transport_errors(anthropic.APIConnectionError):
            yield
    except anthropic.APIStatusError as error:
        raise errors.HttpError(
            error.status_code,
            error.body,
            retry_after=error.response.headers.get("retry-after", ""),
            is_out_of_credit=bool(OUT_OF_CREDIT.search(str(error.body))),
        ) from None


def _headers(server: ModelServerAddress) -> dict[str, Any]:
    if server.key:
        # The SDK sends it as a bearer token, and many other servers look only here.
        return {"X-Api-Key": server.key}
    return {"Authorization": anthropic.omit}


@lru_cache(maxsize=64)
def _client(server: ModelServerAddress) -> anthropic.AsyncAnthropic:
    return anthropic.AsyncAnthropic(
        # The SDK adds the version itself.
        base_url=server.base_url.rstrip("/").removesuffix("/v1"),
        # Given no key, it would look for one on this machine.
        api_key=server.key or "unused",
        max_retries=0,
        timeout=httpx2.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
        open_telemetry=False,
        # A redirect would carry the key to another host.
        http_client=anthropic.DefaultAioHttpClient(
            trust_env=server.may_use_proxy, follow_redirects=False
        ),
    )
