"""The interface that a model API implements.

An API knows its wire format and nothing else. `builder.providers.client` calls it, and adds
what all APIs share: retries, timeouts, budgets, dropping refused parameters, and hiding the key.

To fail, raise `errors.HttpError` for an error status, or `errors.ModelError`. A ValueError,
TypeError, AttributeError or LookupError is taken to mean that the reply has the wrong form, so
code that reads a reply need not check it.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar
from urllib.parse import urlsplit

import httpx2
from django.utils.translation import gettext as _

from builder.lib.addresses import LOOPBACK_HOSTS
from builder.providers import errors
from builder.providers.accumulator import StreamAccumulator
from builder.providers.apis import sse
from builder.providers.errors import ModelError
from builder.providers.types import GeneratedImage, Prompt

CONNECT_SECONDS = 10
# A model on a CPU reads a long prompt in silence.
SILENCE_SECONDS = 600


@dataclass(frozen=True)
class ModelServerAddress:
    """Where a model server listens, and its key, which is empty if it needs none."""

    base_url: str
    key: str = field(default="", repr=False)

    @property
    def may_use_proxy(self) -> bool:
        # A proxy named in the environment cannot reach this machine's loopback.
        return urlsplit(self.base_url).hostname not in LOOPBACK_HOSTS


@dataclass
class ModelRequest:
    """The JSON body of one call to a model, in an API's own terms."""

    # The model, the messages, the tools and so on. The optional ones may be dropped.
    parameters: dict[str, Any]
    # `Prompt.settings`. Someone asked for these, so they are never dropped.
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def body(self) -> dict[str, Any]:
        return self.parameters | self.settings


@dataclass(frozen=True)
class Quirk:
    """A rule that only some of an API's models have, and that a complaint reveals.

    The request is then built again, with the quirk's name in `Prompt.quirks`.
    """

    # A pattern for the complaint.
    complaint: str
    # Whether it holds for the model's later calls too.
    is_lasting: bool = True


class ReplyReader(ABC):
    """Feeds the events of one reply to an accumulator. Each attempt has a new reader."""

    def __init__(self, accumulator: StreamAccumulator) -> None:
        self.accumulator = accumulator

    @abstractmethod
    def read(self, event: bytes) -> None:
        """Takes in one event. Raises `errors.failed_while_answering` if it reports an error."""

    @property
    def is_complete(self) -> bool:
        """Whether the reply came to its end. One that did not was cut off, and is tried again."""
        return bool(self.accumulator.finish_reason)

    def end(self) -> None:  # noqa: B027
        """Hands over whatever had to wait for the last event of a complete reply."""


class ModelApi(ABC):
    """One protocol for calling models. A single instance serves all calls, so it has no state."""

    # Its name in the form for a connection.
    label: ClassVar[str]
    # Where replies are asked for, under the base URL. It is cut off a base URL that is typed in.
    path: ClassVar[str]
    reader_class: ClassVar[type[ReplyReader]]
    # The parameters that a request can do without, each with a pattern for a server's complaint.
    optional_parameters: ClassVar[Mapping[str, str]] = {}
    # The other name of a setting, which is used if a server's complaint mentions it.
    alternative_names: ClassVar[Mapping[str, str]] = {}
    quirks: ClassVar[Mapping[str, Quirk]] = {}

    async def prepare(self) -> None:  # noqa: B027
        """Does any slow work that comes before the API's first use, off the event loop."""

    @abstractmethod
    def build_request(self, model: str, prompt: Prompt) -> ModelRequest:
        """The request for a streamed reply to this prompt.

        An assistant's message holds the extra fields that its reader kept. They may be another
        API's, so take only the fields that this one knows.
        """

    @abstractmethod
    def send(
        self, server: ModelServerAddress, request: ModelRequest
    ) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        """Sends the request, and gives the reply's body as it arrives. See `plain_http.post`."""

    def reader(self, accumulator: StreamAccumulator, prompt: Prompt) -> ReplyReader:
        """A reader for one reply to this prompt."""
        return self.reader_class(accumulator)

    def split_events(self, blocks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """Cuts a reply's body into the events that the reader takes: by default, SSE data."""
        return sse.event_data(blocks)

    @abstractmethod
    async def list_models(self, server: ModelServerAddress) -> dict[str, int | None]:
        """The name of each model on the server, with its context size if the server gives one."""

    async def embed(
        self, server: ModelServerAddress, model: str, texts: list[str]
    ) -> list[Sequence[float]]:
        """A vector for each text, in their order. An API need not have this."""
        raise self._unsupported()

    async def rerank(
        self, server: ModelServerAddress, model: str, query: str, texts: list[str]
    ) -> dict[int, float]:
        """How well each text answers a query, by its position. An API need not have this."""
        raise self._unsupported()

    async def draw(self, server: ModelServerAddress, model: str, prompt: str) -> GeneratedImage:
        """One picture. An API need not have this."""
        raise self._unsupported()

    def explain_malformed_reply(self, base_url: str) -> str:
        """What to tell someone whose server answers in another form than this API's."""
        message = _("The reply is not that of the %(api)s API. Check the base URL.")
        return message % {"api": self.label}

    def _unsupported(self) -> ModelError:
        message = _("A connection that speaks %(api)s cannot do this. Choose another in Settings.")
        return ModelError(message % {"api": self.label})


@contextmanager
def translated_transport_errors(connection_error: type[Exception]) -> Iterator[None]:
    """Raises the errors of httpx2, and an SDK's own for a failed connection, as shared ones."""
    try:
        yield
    except httpx2.ReadTimeout:
        raise TimeoutError from None
    except connection_error as error:
        cause = error.__cause__ or error
        was_silent = isinstance(cause, httpx2.ReadTimeout)
        reason = str(cause) or type(cause).__name__
        raise errors.unreachable(reason, retryable=not was_silent) from None
    except httpx2.TransportError:
        raise errors.cut_off() from None
