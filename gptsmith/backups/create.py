"""Makes a backup, while the server runs."""

import json
import os
import shutil
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection
from django.utils import timezone
from django.utils.translation import gettext as _
from filelock import FileLock, Timeout

from builder.lib import database, storage
from gptsmith import cleanup
from gptsmith.backups import partials, tables

FORMAT = 1
MANIFEST = "backup.json"
DATABASE = "gptsmith.sqlite3"
DATABASE_FILES = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm")
FILES = "files"
KEYS = ("signing.key", "encryption.key")
# What a backup stands for in the data folder.
PARTS = (*DATABASE_FILES, FILES, *KEYS)
# In the data folder while a backup is made: the lock, the copy that is packed, and a note of the
# folder that it is written to.
LOCK = "backup.lock"
STAGE = "backup.partial"
DESTINATION = "backup.destination"


def back_up(folder: Path, target: Path) -> None:
    """Writes a backup of this data folder to `target`, or raises ValidationError."""
    if any(target.resolve().is_relative_to((folder / part).resolve()) for part in PARTS):
        raise ValidationError(_("%(path)s is part of what is backed up.") % {"path": target})
    stage = folder / STAGE
    with FileLock(folder / LOCK), _cleaning_up(folder, target), writing(target) as file:
        stage.mkdir(0o700)
        try:
            _snapshot(folder, stage)
            _pack(stage, file)
        except (sqlite3.Error, DatabaseError) as error:
            message = _("The database cannot be copied: %(why)s")
            raise ValidationError(message % {"why": error}) from None


def remove_abandoned(folder: Path) -> None:
    """Removes what a killed backup of this data folder has left, unless one is being made."""
    if (folder / STAGE).exists() or (folder / DESTINATION).exists():
        with suppress(Timeout, PermissionError), FileLock(folder / LOCK, timeout=0):
            _remove_leftovers(folder)


@contextmanager
def _cleaning_up(folder: Path, target: Path) -> Iterator[None]:
    """Clears up before and after a backup, and says where to look if it is killed."""
    with partials.unwinding_on_signals():
        _remove_leftovers(folder)
        try:
            # If the disk is full, the backup itself will say so.
            with suppress(OSError):
                (folder / DESTINATION).write_bytes(bytes(target.parent.resolve()))
            yield
        finally:
            _remove_leftovers(folder)


def _remove_leftovers(folder: Path) -> None:
    shutil.rmtree(folder / STAGE, ignore_errors=True)
    with suppress(OSError):
        destination = (folder / DESTINATION).read_bytes()
        if destination:
            partials.remove_abandoned(Path(os.fsdecode(destination)))
    (folder / DESTINATION).unlink(missing_ok=True)


@contextmanager
def writing(target: Path) -> Iterator[IO[bytes]]:
    """A file of mode 600, which takes the target's place only once it is complete."""
    try:
        if target.exists() and not target.is_file():
            raise ValidationError(_("%(path)s is not a file.") % {"path": target})
        with partials.replacing(target) as file:
            yield file
    except OSError as error:
        message = _("Cannot write %(path)s: %(why)s")
        raise ValidationError(message % {"path": target, "why": error.strerror}) from None


def _snapshot(folder: Path, stage: Path) -> None:
    """Fills the stage with the keys, a copy of the database, and every file that the copy names.

    A file is written before the row that names it is committed, never changes, and is deleted
    after that row. So if one that the copy names is gone, a later copy does not name it.
    """
    stored_earlier = _stage_files(stage)
    missing_earlier: set[str] = set()
    while True:
        with _copy_database(stage / DATABASE) as alias:
            named = cleanup.named_files(alias)
        stored_now = _stage_files(stage)
        missing = {name for name in named if not (stage / FILES / name).exists()}
        # What is missing twice was lost before, and is no reason to save nothing.
        if missing <= missing_earlier:
            break
        missing_earlier = missing
        stored_earlier |= stored_now
    deleted_meanwhile = stored_earlier - stored_now
    for name in deleted_meanwhile - named:
        (stage / FILES / name).unlink(missing_ok=True)
    for name in KEYS:
        shutil.copyfile(folder / name, stage / name)


@contextmanager
def _copy_database(target: Path) -> Iterator[str]:
    """Copies the database, of either kind, to an SQLite file, and gives the copy's alias."""
    if not database.is_postgresql():
        connection.ensure_connection()
        with closing(sqlite3.connect(target)) as copy:
            connection.connection.backup(copy)
    with tables.staged(target) as alias:
        if database.is_postgresql():
            tables.copy(DEFAULT_DB_ALIAS, alias)
        yield alias


def _stage_files(stage: Path) -> set[str]:
    """Adds the stored files that the stage lacks, and returns the names of all that are stored."""
    names = set(cleanup.stored_files())
    for name in names:
        copy = stage / FILES / name
        is_inside = copy.resolve().is_relative_to(stage.resolve())
        if not is_inside or copy.exists():
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        if storage.is_local():
            # A hard link takes no time or room, and outlives the file's deletion.
            with suppress(OSError):
                copy.hardlink_to(default_storage.path(name))
        if not copy.exists():
            with suppress(FileNotFoundError):
                storage.copy_to(name, copy)
    return names


def _pack(stage: Path, file: IO[bytes]) -> None:
    paths = sorted(path for path in stage.rglob("*") if path.is_file())
    manifest = {"format": FORMAT, "made_at": timezone.now().isoformat(), "entries": len(paths)}
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        archive.writestr(MANIFEST, json.dumps(manifest))
        for path in paths:
            archive.write(path, path.relative_to(stage))
