"""What OpenAI's two APIs share: the SDK, its errors, and the routes other than for replies."""

import json
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai
from django.utils.translation import gettext as _

from builder.providers import complaints, errors
from builder.providers.accumulator import StreamAccumulator
from builder.providers.apis import rerank, sse
from builder.providers.apis.base import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    ModelApi,
    ModelRequest,
    ModelServerAddress,
    ReplyReader,
    translated_transport_errors,
)
from builder.providers.types import GeneratedImage

# How a server without structured outputs complains of a schema.
SCHEMA_COMPLAINT = "(?i)response.?format|schema|text.format"
# What servers call a model's context size in their listings.
CONTEXT_SIZE_FIELDS = (
    "context_length",
    "max_model_len",
    "context_window",
    "max_context_length",
    "n_ctx",
)


class OpenAiReader(ReplyReader):
    """Reads events that are JSON objects, which may be followed by [DONE]."""

    def __init__(self, accumulator: StreamAccumulator) -> None:
        super().__init__(accumulator)
        self._is_done = False

    def read(self, event: bytes) -> None:
        if event == sse.DONE:
            self._is_done = True
            return
        parsed = json.loads(event)
        if parsed.get("error"):
            raise errors.failed_while_answering(parsed)
        self.read_object(parsed)

    @abstractmethod
    def read_object(self, event: dict[str, Any]) -> None:
        """Takes in one parsed event."""

    def set_usage(self, prompt: int | None, completion: int | None, total: int | None) -> None:
        # Gemini and xAI count a model's thinking only in the total.
        if isinstance(prompt, int) and isinstance(total, int) and total > prompt:
            completion = max(completion if isinstance(completion, int) else 0, total - prompt)
        self.accumulator.set_usage(prompt, completion)

    @property
    def is_complete(self) -> bool:
        return self._is_done or super().is_complete


class OpenAiApi(ModelApi):
    """An API that is spoken through OpenAI's SDK."""

    @abstractmethod
    def create(
        self, sdk: openai.AsyncOpenAI, body: dict[str, Any], headers: dict[str, Any]
    ) -> AbstractAsyncContextManager[openai.AsyncAPIResponse[Any]]:
        """Calls the SDK's route for a reply, for its raw bytes.

        The SDK's own stream builds a typed object for every token, and needs a call's `index`.
        The body goes as `extra_body`, because the SDK walks through its own parameters for
        their types, at a cost for each message.
        """

    @asynccontextmanager
    async def send(
        self, server: ModelServerAddress, request: ModelRequest
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        may_need_responses = self.path != "/responses"
        with (
            complaints.advice_on_errors(request.settings, may_need_responses),
            _translated_errors(),
        ):
            async with self.create(_sdk(server), request.body, _headers(server)) as response:
                yield response.iter_bytes()

    async def list_models(self, server: ModelServerAddress) -> dict[str, int | None]:
        with _translated_errors():
            reply = await _sdk(server).models.with_raw_response.list(extra_headers=_headers(server))
        rows = json.loads(reply.content)
        if isinstance(rows, dict):
            rows = rows["data"]
        return {str(row["id"]): _context_size(row) for row in rows or []}

    async def embed(
        self, server: ModelServerAddress, model: str, texts: list[str]
    ) -> list[Sequence[float]]:
        with _translated_errors():
            # Unless told otherwise, the SDK asks for base64, which not every server can give.
            reply = await _sdk(server).embeddings.with_raw_response.create(
                model=model, input=texts, encoding_format="float", extra_headers=_headers(server)
            )
        rows = sorted(json.loads(reply.content)["data"], key=lambda row: row.get("index") or 0)
        return [list(map(float, row["embedding"])) for row in rows]

    async def rerank(
        self, server: ModelServerAddress, model: str, query: str, texts: list[str]
    ) -> dict[int, float]:
        return await rerank.scores(server, model, query, texts)

    async def draw(self, server: ModelServerAddress, model: str, prompt: str) -> GeneratedImage:
        with _translated_errors():
            # Models differ in whether they give bytes or an address, and refuse to be asked.
            reply = await _sdk(server).images.with_raw_response.generate(
                model=model, prompt=prompt, extra_headers=_headers(server)
            )
        image = json.loads(reply.content)["data"][0]
        return GeneratedImage(
            base64=str(image.get("b64_json") or ""), url=str(image.get("url") or "")
        )

    def explain_malformed_reply(self, base_url: str) -> str:
        if "/v1" in urlsplit(base_url).path:
            return _("The reply is not that of an OpenAI-compatible API.")
        return _("The reply is not that of an OpenAI-compatible API. Does the base URL lack /v1?")


def json_schema_format(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema of a reply, as structured outputs take it."""
    properties = schema["properties"]
    # OpenAI refuses to be strict unless all is required and nothing else is allowed.
    is_strict = (
        schema.get("additionalProperties") is False
        and schema.get("required") == list(properties)
        and all(child.get("type") in ("string", "boolean") for child in properties.values())
    )
    return {"name": "reply", "schema": schema, "strict": is_strict}


def content_text(content: str | list[dict[str, Any]] | None) -> str:
    """The text of some content, which servers send as a string or as a list of parts."""
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return content or ""


def arguments_text(arguments: object) -> str:
    """A call's arguments as JSON text. Some servers send them as an object."""
    if isinstance(arguments, str):
        return arguments
    if arguments is None:
        return ""
    return json.dumps(arguments, ensure_ascii=False)


def _context_size(row: dict[str, Any]) -> int | None:
    fields = row | (row.get("meta") or {})
    for name in CONTEXT_SIZE_FIELDS:
        size = fields.get(name)
        if isinstance(size, int) and size > 0:
            return size
    return None


@contextmanager
def _translated_errors() -> Iterator[None]:
    """Raises the errors of the SDK and its transport as those that all APIs share."""
    try:
        with translated_transport_errors(openai.APIConnectionError):
            yield
    except openai.APIStatusError as error:
        raise _http_error(error) from None


def _http_error(error: openai.APIStatusError) -> errors.HttpError:
    return errors.HttpError(
        error.status_code,
        error.body,
        retry_after=error.response.headers.get("retry-after", ""),
        is_out_of_credit=error.code == "insufficient_quota",
    )


def _headers(server: ModelServerAddress) -> dict[str, Any]:
    if server.key:
        return {}
    return {"Authorization": openai.omit}


@lru_cache(maxsize=64)
def _sdk(server: ModelServerAddress) -> openai.AsyncOpenAI:
    return openai.AsyncOpenAI(
        base_url=server.base_url,
        api_key=server.key or "unused",
        max_retries=0,
        timeout=httpx2.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
        # Unlike httpx2, aiohttp parses in C, and hands over many chunks at once.
        http_client=openai.DefaultAioHttpClient(trust_env=server.may_use_proxy),
    )
