"""What the built-in search model and the built-in reranker share: their files and their threads."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from builder.providers.builtin.download import DownloadFailed, download
from builder.providers.errors import ModelError

logger = logging.getLogger(__name__)

FILES = ("config.json", "tokenizer.json", "model.safetensors")
RETRY_AFTER = timedelta(minutes=10)

_next_download_at: dict[Path, float] = {}


@dataclass(frozen=True)
class LocalModel:
    """A model of the hub, which is kept in a folder as it was published."""

    repo: str

    @property
    def folder(self) -> Path:
        """Where the files are. It exists only once all of them are whole."""
        return Path(settings.MODELS_DIR) / self.repo.partition("/")[2]

    def download(self, keep_alive: Callable[[int], None]) -> None:
        """Downloads the files, unless they are there. Raises DownloadFailed."""
        if not self.folder.exists():
            download(self.repo, FILES, self.folder, keep_alive)

    def download_in_background(self) -> None:
        """Starts the download, on a machine that searches files which another has indexed."""

        def attempt() -> None:
            try:
                self.download(lambda percent: None)
            except DownloadFailed as error:
                logger.error("%s could not be downloaded: %s", self.repo, error)

        if time.monotonic() >= _next_download_at.get(self.folder, 0):
            _next_download_at[self.folder] = time.monotonic() + RETRY_AFTER.total_seconds()
            threading.Thread(target=attempt, name="fetch", daemon=True).start()


@contextmanager
def explained_load_errors(folder: Path) -> Iterator[None]:
    """Raises any failure to load the model in a folder as a ModelError."""
    try:
        yield
    except Exception as error:  # Its three libraries have no common base.
        message = _("The files in %(folder)s cannot be loaded. Delete them. (%(error)s)")
        raise ModelError(message % {"folder": folder, "error": error}) from None


def thread_count(limit: int) -> int:
    """A thread for each core that this process may use, up to a limit."""
    if sys.platform == "linux":
        return min(len(os.sched_getaffinity(0)), limit)
    return min(os.cpu_count() or 1, limit)


def yielding_pool(name: str, threads: int, niceness: int) -> ThreadPoolExecutor:
    """Threads that give way to those that serve pages and stream answers."""

    def lower_priority() -> None:
        # Elsewhere this would slow the whole process, and not this thread alone.
        if sys.platform == "linux":
            os.nice(niceness)

    return ThreadPoolExecutor(threads, name, initializer=lower_priority)
