"""A backup of the data folder: a zip of its database, files and keys."""

import json
import os
import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _
from filelock import FileLock

FORMAT = 1
LABEL = "backup.json"
DATABASE = "gptsmith.sqlite3"
FILES = "files"
KEYS = ("signing.key", "encryption.key")
PARTS = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", FILES, *KEYS)


def back_up(folder: Path, target: Path) -> None:
    if any(target.resolve().is_relative_to((folder / part).resolve()) for part in PARTS):
        raise ValidationError(_("%(path)s is part of what is backed up.") % {"path": target})
    stage = folder / "backup.partial"
    with FileLock(folder / "backup.lock"), writing(target) as file:
        # One that was killed has left its own.
        shutil.rmtree(stage, ignore_errors=True)
        stage.mkdir(0o700)
        try:
            _snapshot(folder, stage)
            _pack(stage, file)
        except sqlite3.Error as error:
            message = _("The database cannot be copied: %(why)s")
            raise ValidationError(message % {"why": error}) from None
        finally:
            shutil.rmtree(stage)


@contextmanager
def writing(target: Path) -> Iterator[IO[bytes]]:
    """A file of mode 600, which takes the target's place only once it is whole."""
    try:
        if target.exists() and not target.is_file():
            raise ValidationError(_("%(path)s is not a file.") % {"path": target})
        handle, partial = tempfile.mkstemp(".partial", dir=target.parent)
        try:
            with os.fdopen(handle, "wb") as file:
                yield file
                file.flush()
                os.fsync(handle)
            Path(partial).replace(target)
        finally:
            Path(partial).unlink(missing_ok=True)
    except OSError as error:
        message = _("Cannot write %(path)s: %(why)s")
        raise ValidationError(message % {"path": target, "why": error.strerror}) from None


def _snapshot(folder: Path, stage: Path) -> None:
    """A file is written before the row that names it is committed, never changes, and is deleted
    after that row. So while nobody can commit, every file that the database names is there."""
    with closing(sqlite3.connect(folder / DATABASE, 60, isolation_level=None)) as reader:
        with closing(sqlite3.connect(folder / DATABASE, 60, isolation_level=None)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            # From its first read on, the reader sees this moment, whatever is written later.
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM sqlite_master").fetchall()
            for parent, _folders, names in os.walk(folder / FILES, onerror=_fail, followlinks=True):
                (place := stage / Path(parent).relative_to(folder)).mkdir()
                for name in names:
                    _keep(Path(parent, name), place / name)
        with closing(sqlite3.connect(stage / DATABASE)) as copy:
            reader.backup(copy)
    for name in KEYS:
        shutil.copyfile(folder / name, stage / name)


def _fail(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def _keep(file: Path, copy: Path) -> None:
    """A hard link takes no time or room, and outlives the file's deletion."""
    with suppress(FileNotFoundError):
        try:
            copy.hardlink_to(file)
        except OSError:
            shutil.copyfile(file, copy)


def _pack(stage: Path, file: IO[bytes]) -> None:
    paths = sorted(path for path in stage.rglob("*") if path.is_file())
    label = {"format": FORMAT, "made_at": timezone.now().isoformat(), "entries": len(paths)}
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        archive.writestr(LABEL, json.dumps(label))
        for path in paths:
            archive.write(path, path.relative_to(stage))
