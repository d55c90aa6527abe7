"""Puts a backup in place. Nothing changes until all of the backup is checked."""

import json
import shutil
import sqlite3
import tempfile
import zipfile
from pathlib import Path

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils.translation import gettext as _
from filelock import Timeout

from builder.accounts.models import User
from builder.gpts.transfer import bundle
from builder.lib import storage
from builder.lib.database import is_postgresql
from gptsmith import cleanup, data_folder
from gptsmith.backups import partials, queries, tables
from gptsmith.backups.create import DATABASE, DATABASE_FILES, FILES, FORMAT, KEYS, MANIFEST


def restore(folder: Path, source: Path, overwrite: bool) -> None:
    """Puts the backup at `source` in this data folder, or raises ValidationError.

    This process must have closed its own connections to the database.
    """
    try:
        folder_lock = data_folder.in_use(folder).acquire_write(timeout=1)
    except Timeout:
        raise _in_use(folder) from None
    with folder_lock, partials.unwinding_on_signals():
        _check_database_unused(folder)
        if not overwrite and _has_data(folder):
            message = _("%(path)s has data already. To replace it all, add --overwrite.")
            raise ValidationError(message % {"path": folder})
        # No other restore can be running, so one that was killed has left these.
        for abandoned in folder.glob("restore-*.partial"):
            shutil.rmtree(abandoned, ignore_errors=True)
        try:
            with tempfile.TemporaryDirectory(
                suffix=".partial", prefix="restore-", dir=folder
            ) as stage:
                _unpack(source, Path(stage))
                _check_database(Path(stage, DATABASE))
                _check_database_unused(folder)
                _put_in_place(folder, Path(stage))
        except (OSError, DatabaseError) as error:
            message = _("Cannot restore %(path)s: %(why)s")
            raise ValidationError(message % {"path": source, "why": error}) from None


def _check_database_unused(folder: Path) -> None:
    # A server or worker keeps connections in its pool, which end with its process.
    if is_postgresql():
        if queries.is_postgresql_in_use():
            raise _in_use("DATABASE_URL")
    elif queries.is_sqlite_in_use(folder / DATABASE):
        raise _in_use(folder)


def _has_data(folder: Path) -> bool:
    """Whether a restore would replace anything that matters.

    Any command makes keys and empty tables. Everything else takes an account.
    """
    if any(cleanup.stored_files()):
        return True
    if is_postgresql():
        return User.objects.exists()
    try:
        return queries.has_accounts(folder / DATABASE)
    except sqlite3.DatabaseError:
        return True


def _unpack(source: Path, stage: Path) -> None:
    """Extracts a backup into the stage, if it has just the entries that a backup should."""
    try:
        with zipfile.ZipFile(source) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != FORMAT:
                raise _too_new()
            entries = [entry for entry in archive.infolist() if entry.filename != MANIFEST]
            for entry in entries:
                bundle.check_inside(entry)
            names = {entry.filename for entry in entries}
            outside_files = {name for name in names if not name.startswith(f"{FILES}/")}
            if len(names) != manifest["entries"] or outside_files != {DATABASE, *KEYS}:
                raise _damaged()
            if sum(entry.file_size for entry in entries) > shutil.disk_usage(stage).free:
                raise ValidationError(_("The disk has no room to unpack the backup."))
            archive.extractall(stage, entries)
    except (*bundle.DAMAGE, KeyError, TypeError):
        raise _damaged() from None
    for path in stage.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)


def _check_database(path: Path) -> None:
    """Raises ValidationError if a backup's database is damaged, or from a newer version."""
    try:
        if not queries.is_intact(path):
            raise _damaged()
        applied = queries.applied_migrations(path)
    except sqlite3.DatabaseError:
        raise _damaged() from None
    if applied - set(MigrationLoader(None).disk_migrations):
        raise _too_new()


def _put_in_place(folder: Path, stage: Path) -> None:
    """Replaces the keys, the files and the database with those in the stage."""
    parts = set(KEYS)
    if storage.is_local():
        parts.add(FILES)
    else:
        _upload_files(stage / FILES)
    if not is_postgresql():
        _swap(folder, stage, parts | set(DATABASE_FILES))
        return
    with tables.staged(stage / DATABASE) as alias, transaction.atomic():
        tables.copy(alias, DEFAULT_DB_ALIAS)
        connection.check_constraints()
        _swap(folder, stage, parts)


def _upload_files(files_folder: Path) -> None:
    """Adds a backup's files to S3. Their names are random, so the new can go beside the old."""
    for path in files_folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                default_storage.save(path.relative_to(files_folder).as_posix(), File(file))
    # The database that used the bucket may be in use still, so this copy must not tidy it.
    if any(storage.list_files(cleanup.DATABASE_MARKS)):
        default_storage.save(f"{cleanup.DATABASE_MARKS}/restored", ContentFile(b""))


def _swap(folder: Path, stage: Path, parts: set[str]) -> None:
    """Moves these parts from the stage into the data folder: all of them, or none."""
    # Outside the stage, so that the old data outlives a failure to put it back.
    old = Path(tempfile.mkdtemp(prefix="before-restore-", dir=folder))
    moves = [(folder / part, old / part) for part in parts if (folder / part).exists()]
    moves += [(stage / part, folder / part) for part in parts if (stage / part).exists()]
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        old.rmdir()
        raise
    shutil.rmtree(old)


def _in_use(place: Path | str) -> ValidationError:
    message = _("A server or another command is using %(path)s. Stop it first.")
    return ValidationError(message % {"path": place})


def _damaged() -> ValidationError:
    return ValidationError(_("This is not a backup, or it is damaged. Nothing was changed."))


def _too_new() -> ValidationError:
    return ValidationError(_("This backup is from a newer GPTsmith. Upgrade first."))
