"""Calls to a model server. They run on `builder.lib.event_loop`."""

import asyncio
import json
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

import aiohttp
import httpx2
import openai
from django.utils.translation import gettext as _

from builder.lib import text
from builder.lib.redaction import redact
from builder.lib.stream_pacing import StreamPacer
from builder.providers import errors, model_settings, responses, types
from builder.providers.accumulator import StreamAccumulator
from builder.providers.builtin import server
from builder.providers.errors import ModelError
from builder.providers.types import ChatMessage, Prompt

T = TypeVar("T")

PAUSES = (0.5, 2.0)  # before each further attempt
MAX_PAUSE_SECONDS = 30
SILENCE_SECONDS = 600  # a model on a CPU reads a long prompt in silence
DEADLINE_SECONDS = 1800
REPLY_SECONDS = 300
MAX_BYTES = 64 * 2**20
# What a request can do without, and how a server that does not know it says so.
EXTRAS = {
    "stream_options": "stream_options",
    "include": "include",
    **dict.fromkeys(("response_format", "text"), "(?i)response.?format|schema|text.format"),
}
NO_PICTURES = re.compile("(?i)image|vision|multi-?modal|content.{0,40}(string|type)")
TOO_MANY_TOKENS = re.compile("(?i)max.{0,12}tokens|context.(length|size|window)")
# The transport's largest. After one of these, more is waiting.
FULL_BLOCK = 2**14

_readers = StreamPacer(0.002)


@dataclass(frozen=True)
class Endpoint:
    """A server to call, or a built-in model that is started when it is first called."""

    base_url: str = ""
    key: str = field(default="", repr=False)
    api: str = "chat"
    builtin: server.Weights | None = None

    async def client(self) -> openai.AsyncOpenAI:
        if self.builtin:
            return _client(*await asyncio.to_thread(server.address, self.builtin))
        return _client(self.base_url, self.key)

    @property
    def headers(self) -> dict[str, Any]:
        return {} if self.key or self.builtin else {"Authorization": openai.omit}


async def complete(endpoint: Endpoint, model: str, prompt: Prompt, into: StreamAccumulator) -> None:
    """Streams one turn into an assembly, which keeps what has come if this is cancelled."""
    build = responses.request if endpoint.api == "responses" else _chat_request
    more = model_settings.for_responses if endpoint.api == "responses" else dict
    settings = dict(prompt.settings)
    if prompt.affordable_tokens:
        settings["max_tokens"] = prompt.affordable_tokens
    request = build(model, prompt) | {"extra_body": more(settings)}

    def again() -> None:
        if prompt.is_irrevocable and into.response().text:
            raise ModelError(_("The model server's answer was cut off. Try again."))
        into.reset()

    try:
        with _readers.joined():
            await _retried(
                endpoint, lambda: _stream(endpoint, request, into), DEADLINE_SECONDS, again
            )
    except ModelError as error:
        into.is_pending = False
        # Few servers say beforehand how much a model can write, or whether it can see.
        if prompt.affordable_tokens and not into.chunks and TOO_MANY_TOKENS.search(str(error)):
            prompt = replace(prompt, affordable_tokens=None)
        elif any(m.get("pictures") for m in prompt.messages) and NO_PICTURES.search(str(error)):
            prompt = replace(prompt, messages=list(map(types.without_pictures, prompt.messages)))
            into.blind = True
        else:
            raise
        into.reset()
        await complete(endpoint, model, prompt, into)


async def embed(endpoint: Endpoint, model: str, texts: list[str]) -> list[Sequence[float]]:
    async def ask() -> list[Sequence[float]]:
        # Unless told otherwise, the SDK asks for base64, which not every server can give.
        reply = await (await endpoint.client()).embeddings.with_raw_response.create(
            model=model, input=texts, encoding_format="float", extra_headers=endpoint.headers
        )
        rows = sorted(json.loads(reply.content)["data"], key=lambda row: row.get("index") or 0)
        vectors: list[Sequence[float]] = [list(map(float, row["embedding"])) for row in rows]
        if len(vectors) != len(texts) or not all(v and math.isfinite(sum(v)) for v in vectors):
            raise ModelError(_("The model server did not give one vector for each text."))
        return vectors

    return await _retried(endpoint, ask, REPLY_SECONDS)


async def draw(endpoint: Endpoint, model: str, prompt: str) -> dict[str, Any]:
    """One picture, as `b64_json` or `url`. Models differ in which, and refuse to be asked."""

    async def ask() -> dict[str, Any]:
        images = (await endpoint.client()).images.with_raw_response
        reply = await images.generate(model=model, prompt=prompt, extra_headers=endpoint.headers)
        return dict(json.loads(reply.content)["data"][0])

    return await _retried(endpoint, ask, REPLY_SECONDS)


def _chat_request(model: str, prompt: Prompt) -> dict[str, Any]:
    messages = list(map(_chat_message, prompt.messages))
    request = {"model": model, "messages": messages, "stream_options": {"include_usage": True}}
    if prompt.tools:
        request["tools"] = [{"type": "function", "function": o.model_dump()} for o in prompt.tools]
    if prompt.schema:
        request["response_format"] = {
            "type": "json_schema",
            "json_schema": prompt.json_schema_format,
        }
    return request


def _chat_message(message: ChatMessage) -> dict[str, Any]:
    plain = dict(types.without(message, "pictures", *responses.OWN_FIELDS))
    pictures = [
        {"type": "image_url", "image_url": {"url": url}} for url in message.get("pictures", [])
    ]
    return (
        plain | {"content": [{"type": "text", "text": plain["content"]}, *pictures]}
        if pictures
        else plain
    )


async def _retried(
    endpoint: Endpoint,
    attempt: Callable[[], Awaitable[T]],
    seconds: float,
    reset: Callable[[], None] = lambda: None,
) -> T:
    pauses = list(PAUSES)
    while True:
        try:
            with _explained(endpoint):
                async with asyncio.timeout(seconds):
                    return await attempt()
        except ModelError as error:
            if not (pauses and error.retryable) or error.wait > MAX_PAUSE_SECONDS:
                raise
            reset()
            await asyncio.sleep(max(pauses.pop(0), error.wait))


async def list_models(endpoint: Endpoint) -> dict[str, int | None]:
    """Each model that the server lists, with its context size where the server gives one."""
    with _explained(endpoint):
        async with asyncio.timeout(20):
            models = (await endpoint.client()).models.with_raw_response
            listing = json.loads((await models.list(extra_headers=endpoint.headers)).content)
        rows = listing["data"] if isinstance(listing, dict) else listing
        return {str(row["id"]): _context_size(row) for row in rows or []}


def _context_size(row: dict[str, Any]) -> int | None:
    facts = row | (row.get("meta") or {})
    names = ("context_length", "max_model_len", "context_window", "max_context_length", "n_ctx")
    return next((facts[n] for n in names if isinstance(facts.get(n), int) and facts[n] > 0), None)


async def _stream(endpoint: Endpoint, request: dict[str, Any], into: StreamAccumulator) -> None:
    # The SDK's own stream builds a typed object for every token, and needs a call's `index`.
    sdk, translator = await endpoint.client(), responses.Translator()
    is_chat = endpoint.api != "responses"
    route: Any = (sdk.chat.completions if is_chat else sdk.responses).with_streaming_response
    # It would walk through all its own parameters for their types, at a cost for each message.
    least = {"model": "", "stream": True} | ({"messages": []} if is_chat else {})
    body = {name: value for name, value in request.items() if name != "extra_body"}
    body |= request["extra_body"]
    ended = False
    if into.counted > into.limit:
        into.limit = await into.past_limit(into.counted)
    into.is_pending = True
    try:
        async with route.create(
            **least, extra_body=body, extra_headers=endpoint.headers
        ) as response:
            async for data in _payloads(_paced(response.iter_bytes(), into)):
                if data == b"[DONE]":
                    ended = True
                    continue
                event = json.loads(data)
                for chunk in [event] if is_chat or event.get("error") else translator.chunks(event):
                    if chunk.get("error"):
                        message = _("The model server failed while it was answering.")
                        raise ModelError(f"{message} ({errors.said(chunk)})", retryable=True)
                    into.add(chunk)
                if into.counted > into.limit and not into.finish:
                    into.limit = await into.past_limit(into.counted)
    except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
        # Many servers ignore the newer name, and OpenAI's newer models refuse the older.
        if "max_completion_tokens" in str(error.body) and "max_tokens" in request["extra_body"]:
            request["extra_body"]["max_completion_tokens"] = request["extra_body"].pop("max_tokens")
            return await _stream(endpoint, request, into)
        for extra, named in EXTRAS.items():
            if re.search(named, str(error.body)) and request.pop(extra, None):
                return await _stream(endpoint, request, into)
        raise
    into.flush()
    if not (ended or into.finish):
        raise ModelError(_("The model server's answer was cut off. Try again."), retryable=True)
    into.end()


async def _paced(blocks: AsyncIterator[bytes], into: StreamAccumulator) -> AsyncIterator[bytes]:
    while True:
        # aiohttp's own timer stops for good at a malformed chunk.
        async with asyncio.timeout(SILENCE_SECONDS):
            if (block := await anext(blocks, None)) is None:
                return
        yield block
        into.flush()
        if into.has_begun and not into.finish and len(block) < FULL_BLOCK:
            await _readers.pause()


async def _payloads(blocks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """The data of each server-sent event, or the whole body where it is no such stream."""
    # Lines are split as bytes: as text, they would also break at a U+2028 inside the JSON.
    pending, other, size, streamed = b"", [], 0, False
    async for block in blocks:
        if (size := size + len(block)) > MAX_BYTES:
            raise ModelError(_("The model did not stop writing, so its answer was cut off."))
        *lines, pending = (pending + block).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                streamed = True
                if data := line[5:].strip():
                    yield data
            elif not streamed and not line.startswith(b":"):
                other.append(line)
    if pending.strip().endswith(b"[DONE]"):
        yield b"[DONE]"
    elif not (streamed or pending.startswith(b"data:")) and (body := b"".join(other) + pending):
        yield body


@contextmanager
def _explained(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
        return
    except ModelError as caught:
        error = caught
    except openai.APIStatusError as caught:
        error = errors.refused(caught)
    except (TimeoutError, httpx2.ReadTimeout):
        error = ModelError(_("The model server took too long to answer."))
    except openai.APIConnectionError as caught:
        cause = caught.__cause__ or caught
        silent = isinstance(cause, httpx2.ReadTimeout)
        error = _unreachable(str(cause) or type(cause).__name__, retryable=not silent)
    except aiohttp.ClientError as caught:
        # The SDK's transport translates only some of these.
        error = _unreachable(type(caught).__name__, retryable=True)
    except httpx2.TransportError:
        error = ModelError(_("The model server's answer was cut off. Try again."), retryable=True)
    except (ValueError, TypeError, AttributeError, LookupError):
        error = ModelError(
            _("The reply is not that of an OpenAI-compatible API. Does the base URL lack /v1?")
        )
    message = text.storable(redact(str(error)[:100_000], endpoint.key)[:700])
    raise ModelError(message, error.retryable, error.wait) from None


def _unreachable(cause: str, retryable: bool) -> ModelError:
    advice = _("Cannot reach the model server. Check its base URL, and that it is running.")
    return ModelError(f"{advice} ({cause})", retryable)


@lru_cache(maxsize=64)
def _client(base_url: str, key: str) -> openai.AsyncOpenAI:
    # A proxy named in the environment cannot reach this machine's loopback.
    local = urlsplit(base_url).hostname in ("localhost", "127.0.0.1", "::1")
    return openai.AsyncOpenAI(
        base_url=base_url,
        api_key=key or "unused",
        max_retries=0,
        timeout=httpx2.Timeout(SILENCE_SECONDS, connect=10),
        # Unlike httpx2, aiohttp parses in C, and hands over many chunks at once.
        http_client=openai.DefaultAioHttpClient(trust_env=not local),
    )
