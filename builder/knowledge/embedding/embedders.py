"""Where vectors come from: the built-in model, or a connection's embeddings endpoint.

Both embedders have the same four members:

- `space` names the model. Vectors compare only with others in the same space.
- `batch_size` is how many passages to give `start` at a time.
- `start(texts)` begins to embed texts. Its futures hold their vectors between them, in order.
- `embed(text)` gives one vector now. Both raise ModelError.
"""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from builder.accounts.models import digest
from builder.knowledge.embedding import local_model
from builder.knowledge.models import Index
from builder.lib import event_loop
from builder.providers import client
from builder.providers.errors import ModelError

if TYPE_CHECKING:
    from builder.knowledge.embedding.encoder import Encoder

MODEL = local_model.LocalModel("ibm-granite/granite-embedding-107m-multilingual")
# The most that Qwen's endpoint takes; other servers take more.
TEXTS_PER_REQUEST = 10
QUERY_SECONDS = 10

Vector = Sequence[float]

_load_lock = threading.Lock()
_pool = local_model.yielding_pool("vectors", local_model.thread_count(limit=8), niceness=10)


@lru_cache(maxsize=1)
def _load(folder: Path) -> "Encoder":
    from builder.knowledge.embedding.encoder import Encoder

    return Encoder(folder)


class BuiltInEmbedder:
    """Embeds with the built-in model, on threads of this process."""

    space = digest(MODEL.repo)
    batch_size = 128

    def start(self, texts: list[str]) -> list[Future[list[Vector]]]:
        return [_pool.submit(lambda text: [self.embed(text)], text) for text in texts]

    def embed(self, text: str) -> Any:
        if not MODEL.folder.exists():
            MODEL.download_in_background()
            raise ModelError(_("The search model has not been downloaded yet."))
        with local_model.explained_load_errors(MODEL.folder), _load_lock:
            encoder = _load(MODEL.folder)
        return encoder.encode(text)


@dataclass(frozen=True)
class ServerEmbedder:
    """Embeds with a model on a server."""

    endpoint: client.Endpoint
    model: str
    batch_size = 4 * TEXTS_PER_REQUEST

    @property
    def space(self) -> str:
        return digest(f"{self.endpoint.base_url} {self.model}")

    def start(self, texts: list[str]) -> list[Future[list[Vector]]]:
        calls = []
        for start in range(0, len(texts), TEXTS_PER_REQUEST):
            group = texts[start : start + TEXTS_PER_REQUEST]
            calls.append(event_loop.submit(client.embed(self.endpoint, self.model, group)))
        return calls

    def embed(self, text: str) -> Vector:
        [call] = self.start([text])
        try:
            return call.result(QUERY_SECONDS)[0]
        except TimeoutError:
            call.cancel()
            raise ModelError(_("The model server took too long to answer.")) from None


Embedder = BuiltInEmbedder | ServerEmbedder


def chosen(index: Index) -> Embedder | None:
    """The embedder that the admin chose, or None for keywords only. Raises ModelError."""
    if index.source == Index.Source.BUILT_IN:
        return BuiltInEmbedder()
    if index.source != Index.Source.SERVER:
        return None
    return ServerEmbedder(index.endpoint(), index.model)
