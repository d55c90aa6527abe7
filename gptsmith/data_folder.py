"""The data folder and the keys in it. Settings import this, so it reads none."""

import os
import secrets
from functools import cache
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock, ReadWriteLock
from platformdirs import user_cache_path, user_data_path


def locate() -> Path:
    """The data folder, which is created if needed."""
    configured = os.environ.get("GPTSMITH_DATA")
    if configured:
        folder = Path(configured).expanduser().resolve()
    else:
        folder = user_data_path("gptsmith", appauthor=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot create the data folder {folder}: {error.strerror}. Set GPTSMITH_DATA."
        ) from None
    if not os.access(folder, os.W_OK):
        raise ImproperlyConfigured(f"Cannot write to the data folder {folder}. Set GPTSMITH_DATA.")
    return folder


def model_cache() -> Path:
    """The folder for downloaded models.

    They are large and can be fetched again, so all data folders of a user share them.
    """
    configured = os.environ.get("GPTSMITH_MODELS")
    if configured:
        return Path(configured).expanduser().resolve()
    return user_cache_path("gptsmith", appauthor=False)


@cache
def in_use(folder: Path) -> ReadWriteLock:
    """The lock that says a data folder is in use.

    Every command holds it as a reader, whatever its database, and `restore` as the writer.
    """
    return ReadWriteLock(folder / "in-use.lock")


def key(path: Path) -> str:
    """The secret in this file, generated the first time."""
    if not path.exists():
        with FileLock(path.parent / "keys.lock"):
            if not path.exists():
                partial = path.with_suffix(".partial")
                partial.touch(mode=0o600)
                partial.write_text(secrets.token_urlsafe(48))
                partial.replace(path)
    return path.read_text().strip()
