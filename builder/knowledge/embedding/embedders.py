"""Where vectors come from: the built-in model, or a connection's embeddings endpoint.

Both embedders have the same four members:

- `space` names the model. Vectors compare only with others in the same space.
- `batch_size` is how many passages to give `start` at a time.
- `start(texts)` begins to embed texts. Its futures hold their vectors between them, in order.
- `embed(text)` gives one vector now. Both raise ModelError.
"""

import logging
import os
import sys
import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.utils.translation import gettext as _

from builder.accounts.models import digest
from builder.knowledge.models import Index
from builder.lib import event_loop
from builder.lib.child_process import ChildMessage, ChildProcess
from builder.providers import client
from builder.providers.errors import ModelError

if TYPE_CHECKING:
    from builder.knowledge.embedding.encoder import Encoder

logger = logging.getLogger(__name__)

REPO = "ibm-granite/granite-embedding-107m-multilingual"
FILES = ("config.json", "tokenizer.json", "model.safetensors")
# The most that Qwen's endpoint takes; other servers take more.
TEXTS_PER_REQUEST = 10
QUERY_SECONDS = 10
RETRY_AFTER = timedelta(minutes=10)

Vector = Sequence[float]

_load_lock = threading.Lock()
_next_fetch_at: dict[Path, float] = {}


def _lower_priority() -> None:
    # Elsewhere this would slow the whole process, and not this thread alone.
    if sys.platform == "linux":
        os.nice(10)


_pool = ThreadPoolExecutor(
    max_workers=min(os.cpu_count() or 1, 8),
    thread_name_prefix="vectors",
    initializer=_lower_priority,
)


@lru_cache(maxsize=1)
def _load(folder: Path) -> "Encoder":
    from builder.knowledge.embedding.encoder import Encoder

    return Encoder(folder)


class BuiltInEmbedder:
    """Embeds with the built-in model, on threads of this process."""

    space = digest(REPO)
    batch_size = 128

    @property
    def folder(self) -> Path:
        return Path(settings.MODELS_DIR) / REPO.partition("/")[2]

    def start(self, texts: list[str]) -> list[Future[list[Vector]]]:
        return [_pool.submit(lambda text: [self.embed(text)], text) for text in texts]

    def fetch(self) -> Generator[ChildMessage]:
        """Downloads the model, and yields its progress or its problem."""
        order = {"repo": REPO, "files": FILES, "target": str(self.folder)}
        with closing(ChildProcess("builder.providers.builtin.fetch", order)) as child:
            yield from child

    def _fetch_in_background(self) -> None:
        """Starts the download, on a machine that searches vectors which another has made."""

        def fetch() -> None:
            for message in self.fetch():
                if "problem" in message:
                    logger.error("The search model could not be downloaded: %s", message["detail"])

        if time.monotonic() >= _next_fetch_at.get(self.folder, 0):
            _next_fetch_at[self.folder] = time.monotonic() + RETRY_AFTER.total_seconds()
            threading.Thread(target=fetch, name="fetch", daemon=True).start()

    def embed(self, text: str) -> Any:
        if not self.folder.exists():
            self._fetch_in_background()
            raise ModelError(_("The search model has not been downloaded yet."))
        try:
            with _load_lock:
                encoder = _load(self.folder)
        except Exception as error:  # Its three libraries have no common base.
            message = _("The files in %(folder)s cannot be loaded. Delete them. (%(error)s)")
            raise ModelError(message % {"folder": self.folder, "error": error}) from None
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
    if not index.connection:
        raise ModelError(_("Its connection was removed. Choose another in Settings → Search."))
    return ServerEmbedder(index.connection.endpoint(), index.model)
