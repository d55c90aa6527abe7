"""Where vectors come from: the built-in model, or a connection's embeddings endpoint."""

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
TEXTS_A_REQUEST = 10
QUERY_SECONDS = 10
RETRY_AFTER = timedelta(minutes=10)

Vector = Sequence[float]

_loading = threading.Lock()
_next_try: dict[Path, float] = {}


def _give_way() -> None:
    # Elsewhere this would slow the whole process, and not this thread alone.
    if sys.platform == "linux":
        os.nice(10)


_pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "vectors", _give_way)


@lru_cache(maxsize=1)
def _load(folder: Path) -> "Encoder":
    from builder.knowledge.embedding.encoder import Encoder

    return Encoder(folder)


class BuiltInEmbedder:
    space = digest(REPO)
    batch = 128

    @property
    def folder(self) -> Path:
        return Path(settings.MODELS_DIR) / REPO.partition("/")[2]

    def start(self, texts: list[str]) -> list[Future[list[Vector]]]:
        return [_pool.submit(lambda text: [self.query(text)], text) for text in texts]

    def fetch(self) -> Generator[ChildMessage]:
        """Downloads it, and tells how that is going."""
        order = {"repo": REPO, "files": FILES, "target": str(self.folder)}
        with closing(ChildProcess("builder.providers.builtin.fetch", order)) as child:
            yield from child

    def _fetch_meanwhile(self) -> None:
        """For a machine that searches vectors which another has made."""

        def fetch() -> None:
            for message in self.fetch():
                if "problem" in message:
                    logger.error("The search model could not be downloaded: %s", message["detail"])

        if time.monotonic() >= _next_try.get(self.folder, 0):
            _next_try[self.folder] = time.monotonic() + RETRY_AFTER.total_seconds()
            threading.Thread(target=fetch, name="fetch", daemon=True).start()

    def query(self, text: str) -> Any:
        if not self.folder.exists():
            self._fetch_meanwhile()
            raise ModelError(_("The search model has not been downloaded yet."))
        try:
            with _loading:
                encoder = _load(self.folder)
        except Exception as error:  # Its three libraries have no common base.
            message = _("The files in %(folder)s cannot be loaded. Delete them. (%(error)s)")
            raise ModelError(message % {"folder": self.folder, "error": error}) from None
        return encoder.encode(text)


@dataclass(frozen=True)
class ServerEmbedder:
    endpoint: client.Endpoint
    model: str
    batch = 4 * TEXTS_A_REQUEST

    @property
    def space(self) -> str:
        return digest(f"{self.endpoint.base_url} {self.model}")

    def start(self, texts: list[str]) -> list[Future[list[Vector]]]:
        groups = (texts[at : at + TEXTS_A_REQUEST] for at in range(0, len(texts), TEXTS_A_REQUEST))
        return [
            event_loop.submit(client.embed(self.endpoint, self.model, group)) for group in groups
        ]

    def query(self, text: str) -> Vector:
        [call] = self.start([text])
        try:
            return call.result(QUERY_SECONDS)[0]
        except TimeoutError:
            call.cancel()
            raise ModelError(_("The model server took too long to answer.")) from None


def chosen(index: Index) -> BuiltInEmbedder | ServerEmbedder | None:
    if index.source != Index.Source.SERVER:
        return BuiltInEmbedder() if index.source == Index.Source.BUILT_IN else None
    if not index.connection:
        raise ModelError(_("Its connection was removed. Choose another in Settings → Search."))
    return ServerEmbedder(index.connection.endpoint(), index.model)
