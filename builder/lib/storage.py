"""Stored files, whether they are in the data folder or in S3."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from builder.lib import disk


def is_local() -> bool:
    return isinstance(default_storage, FileSystemStorage)


def save(name: str, file: "File[bytes]") -> str:
    """The name must be a new one. A failure leaves no part of the file behind."""
    if is_local():
        disk.need(file.size)
    try:
        return default_storage.save(name, file)
    except OSError:
        default_storage.delete(name)
        raise


@contextmanager
def on_disk(name: str) -> Iterator[Path]:
    """For a child process to read."""
    if is_local():
        yield Path(default_storage.path(name))
        return
    with TemporaryDirectory(prefix="gptsmith-") as folder:
        fetch(name, copy := Path(folder, Path(name).name))
        yield copy


def fetch(name: str, target: Path) -> None:
    with default_storage.open(name) as source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy)


def names(folder: str = "") -> Iterator[str]:
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    prefix = folder and f"{folder}/"
    yield from (prefix + name for name in files)
    for inner in folders:
        yield from names(prefix + inner)
