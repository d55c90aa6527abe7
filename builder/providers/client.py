"""Calls to a model server, through any API in `apis`. They run on `builder.lib.event_loop`.

What all APIs share is here: retries, timeouts, budgets, dropping refused parameters, and
hiding the key in errors.
"""

import asyncio
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

import aiohttp
from django.utils.translation import gettext as _

from builder.lib import text
from builder.lib.redaction import redact
from builder.lib.stream_pacing import StreamPacer
from builder.providers import errors
from builder.providers.accumulator import StreamAccumulator
from builder.providers.adapting import AdaptiveRequest
from builder.providers.apis import APIS, DEFAULT_API
from builder.providers.apis.base import SILENCE_SECONDS, ModelApi, ModelRequest, ModelServerAddress
from builder.providers.builtin import server as builtin_server
from builder.providers.errors import HttpError, ModelError
from builder.providers.types import GeneratedImage, Prompt, without_pictures

T = TypeVar("T")

# The seconds before each further attempt.
RETRY_PAUSES = (0.5, 2.0)
MAX_PAUSE_SECONDS = 30
# How long one attempt may take: at a streamed reply, at vectors or a picture, and at a listing.
STREAM_SECONDS = 1800
REPLY_SECONDS = 300
LISTING_SECONDS = 20
# A search waits far less than this for its scores. The test of a setting does wait.
RERANK_SECONDS = 10
MAX_STREAM_BYTES = 64 * 2**20
# The transport's largest block. After one of these, more is waiting.
FULL_BLOCK_BYTES = 2**14
# How much of an error is searched for the key, and how much of it is then shown.
MAX_REDACTED_CHARACTERS = 100_000
MAX_ERROR_CHARACTERS = 700
# How servers complain of pictures, and of a limit on the reply that is too high.
NO_PICTURES = re.compile(r"(?i)image|(?<![a-z])vision|multi-?modal|content.{0,40}(string|type)")
TOO_MANY_TOKENS = re.compile("(?i)max.{0,12}tokens|context.(length|size|window)")

_pacer = StreamPacer(0.002)


@dataclass(frozen=True)
class Endpoint:
    """A server to call, or a built-in model that is started when it is first called."""

    base_url: str = ""
    key: str = field(default="", repr=False)
    api_name: str = DEFAULT_API
    builtin: builtin_server.Weights | None = None

    @property
    def api(self) -> ModelApi:
        if self.api_name not in APIS:
            message = _("The model API “%(api)s” is not known here. Choose another in Settings.")
            raise ModelError(message % {"api": self.api_name})
        return APIS[self.api_name]

    async def address(self) -> ModelServerAddress:
        if self.builtin:
            return await asyncio.to_thread(builtin_server.address, self.builtin)
        return ModelServerAddress(self.base_url, self.key)


async def complete(
    endpoint: Endpoint, model: str, prompt: Prompt, accumulator: StreamAccumulator
) -> None:
    """Streams one reply into an accumulator, which keeps what has come if this is cancelled."""
    try:
        await _complete_with_retries(endpoint, model, prompt, accumulator)
    except ModelError as error:
        accumulator.is_prompt_pending = False
        if error.is_about_account:
            raise
        # Few servers say beforehand how much a model can write, or whether it can see.
        may_lift_limit = prompt.affordable_tokens and not accumulator.is_prompt_read
        has_pictures = any(message.get("pictures") for message in prompt.messages)
        if may_lift_limit and TOO_MANY_TOKENS.search(str(error)):
            prompt = replace(prompt, affordable_tokens=None)
        elif has_pictures and not error.overflow and NO_PICTURES.search(str(error)):
            prompt = replace(prompt, messages=list(map(without_pictures, prompt.messages)))
            accumulator.pictures_left_out = True
        else:
            raise
        accumulator.reset()
        await complete(endpoint, model, prompt, accumulator)


async def embed(endpoint: Endpoint, model: str, texts: list[str]) -> list[Sequence[float]]:
    """A vector for each text."""

    async def attempt() -> list[Sequence[float]]:
        vectors = await endpoint.api.embed(await endpoint.address(), model, texts)
        are_valid = all(vector and math.isfinite(sum(vector)) for vector in vectors)
        if len(vectors) != len(texts) or not are_valid:
            raise ModelError(_("The model server did not give one vector for each text."))
        return vectors

    return await _with_retries(endpoint, attempt, REPLY_SECONDS)


async def rerank(endpoint: Endpoint, model: str, query: str, texts: list[str]) -> list[float]:
    """A score for each text, on the server's own scale. A retry would come too late."""
    malformed = _("The reply is not that of a reranking server: it has no list of scores.")
    with _explained_errors(endpoint, malformed):
        async with asyncio.timeout(RERANK_SECONDS):
            scores = await endpoint.api.rerank(await endpoint.address(), model, query, texts)
    if set(scores) != set(range(len(texts))) or not all(map(math.isfinite, scores.values())):
        raise ModelError(_("The model server did not give one score for each text."))
    return [scores[position] for position in range(len(texts))]


async def draw(endpoint: Endpoint, model: str, prompt: str) -> GeneratedImage:
    """One picture from an image model."""

    async def attempt() -> GeneratedImage:
        return await endpoint.api.draw(await endpoint.address(), model, prompt)

    return await _with_retries(endpoint, attempt, REPLY_SECONDS)


async def list_models(endpoint: Endpoint) -> dict[str, int | None]:
    """Each model that the server lists, with its context size where the server gives one."""
    await endpoint.api.prepare()
    with _explained_errors(endpoint):
        async with asyncio.timeout(LISTING_SECONDS):
            return await endpoint.api.list_models(await endpoint.address())


async def _complete_with_retries(
    endpoint: Endpoint, model: str, prompt: Prompt, accumulator: StreamAccumulator
) -> None:
    if prompt.affordable_tokens:
        settings = prompt.settings | {"max_tokens": prompt.affordable_tokens}
        prompt = replace(prompt, settings=settings)
    await endpoint.api.prepare()
    request = AdaptiveRequest(endpoint.base_url, endpoint.api, model, prompt)

    async def attempt() -> None:
        while True:
            try:
                async with _turn_at(endpoint, accumulator):
                    return await _stream(endpoint, request.current, accumulator, prompt)
            except HttpError as error:
                if not request.adapt(error):
                    raise

    def before_retry() -> None:
        if prompt.is_irrevocable and accumulator.response().text:
            raise errors.cut_off(retryable=False)
        accumulator.reset()

    with _pacer.open_stream():
        await _with_retries(endpoint, attempt, STREAM_SECONDS, before_retry)
    request.remember_quirks()


@asynccontextmanager
async def _turn_at(endpoint: Endpoint, accumulator: StreamAccumulator) -> AsyncIterator[None]:
    """Waits until a built-in model is free, as it answers one call at a time."""
    if not endpoint.builtin:
        yield
        return
    turn = builtin_server.turns[endpoint.builtin.path]
    if turn.locked():
        accumulator.set_phase("queued")
    async with turn:
        if not builtin_server.is_loaded(endpoint.builtin):
            accumulator.set_phase("loading")
        yield


async def _stream(
    endpoint: Endpoint, request: ModelRequest, accumulator: StreamAccumulator, prompt: Prompt
) -> None:
    """Sends the request once, and reads its reply for as long as the budget allows."""
    api = endpoint.api
    address = await endpoint.address()
    reader = api.reader(accumulator, prompt)
    if accumulator.is_over_limit():
        await accumulator.extend_limit()
    accumulator.is_prompt_pending = True
    accumulator.set_phase("reading")
    async with api.send(address, request) as blocks:
        async for event in api.split_events(_paced(blocks, accumulator)):
            reader.read(event)
            if accumulator.is_looping and not accumulator.finish_reason:
                accumulator.end_loop(drop_repeats=not prompt.is_irrevocable)
                return
            if accumulator.is_over_limit() and not accumulator.finish_reason:
                await accumulator.extend_limit()
    accumulator.flush()
    if not reader.is_complete:
        raise errors.cut_off()
    reader.end()
    accumulator.end()


async def _paced(
    blocks: AsyncIterator[bytes], accumulator: StreamAccumulator
) -> AsyncIterator[bytes]:
    """The blocks of a reply, within its limits. After each, its deltas go to the listener."""
    size = 0
    while True:
        # aiohttp's own timer stops for good at a malformed chunk.
        async with asyncio.timeout(SILENCE_SECONDS):
            block = await anext(blocks, None)
        if block is None:
            return
        size += len(block)
        if size > MAX_STREAM_BYTES:
            raise ModelError(_("The model did not stop writing, so its answer was cut off."))
        yield block
        accumulator.flush()
        is_mid_reply = accumulator.has_deltas and not accumulator.finish_reason
        if is_mid_reply and len(block) < FULL_BLOCK_BYTES:
            await _pacer.pause()


async def _with_retries(
    endpoint: Endpoint,
    attempt: Callable[[], Awaitable[T]],
    seconds: float,
    before_retry: Callable[[], None] = lambda: None,
) -> T:
    pauses = list(RETRY_PAUSES)
    while True:
        try:
            with _explained_errors(endpoint):
                async with asyncio.timeout(seconds):
                    return await attempt()
        except ModelError as error:
            if not pauses or not error.retryable or error.retry_after > MAX_PAUSE_SECONDS:
                raise
            before_retry()
            await asyncio.sleep(max(pauses.pop(0), error.retry_after))


@contextmanager
def _explained_errors(endpoint: Endpoint, malformed: str = "") -> Iterator[None]:
    """Raises each failure of a call as a ModelError that is short, storable and free of the key."""
    try:
        yield
        return
    except ModelError as caught:
        error = caught
    except HttpError as caught:
        error = errors.refused(caught)
    except TimeoutError:
        error = ModelError(_("The model server took too long to answer."), is_outage=True)
    except aiohttp.ClientError as caught:
        # These come from `plain_http`, and from the SDK, whose transport translates only some.
        error = errors.unreachable(type(caught).__name__)
    except (ValueError, TypeError, AttributeError, LookupError):
        error = ModelError(malformed or endpoint.api.explain_malformed_reply(endpoint.base_url))
    redacted = redact(str(error)[:MAX_REDACTED_CHARACTERS], endpoint.key)
    message = text.storable(redacted[:MAX_ERROR_CHARACTERS])
    raise error.reworded(message) from None
