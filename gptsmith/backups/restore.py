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
from gptsmith.backups.create import DATABASE, FILES, FORMAT, KEYS, LABEL, PARTS


def restore(folder: Path, source: Path, overwrite: bool) -> None:
    """This process must have closed its own connections to the database."""
    try:
        alone = data_folder.in_use(folder).acquire_write(timeout=1)
    except Timeout:
        raise _in_use(folder) from None
    with alone, partials.unwinding_on_signals():
        _check_database_unused(folder)
        if not overwrite and _has_data(folder):
            message = _("%(path)s has data already. To replace it all, add --overwrite.")
            raise ValidationError(message % {"path": folder})
        # No other restore can be running, so one that was killed has left these.
        for abandoned in folder.glob("restore-*.partial"):
            shutil.rmtree(abandoned, ignore_errors=True)
        try:
            with tempfile.TemporaryDirectory(".partial", "restore-", folder) as stage:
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
    try:
        with zipfile.ZipFile(source) as archive:
            label = json.loads(archive.read(LABEL))
            if label["format"] != FORMAT:
                raise _too_new()
            entries = [entry for entry in archive.infolist() if entry.filename != LABEL]
            for entry in entries:
                bundle.check_inside(entry)
            names = {entry.filename for entry in entries}
            beside_files = {name for name in names if not name.startswith(f"{FILES}/")}
            if len(names) != label["entries"] or beside_files != {DATABASE, *KEYS}:
                raise _damaged()
            if sum(entry.file_size for entry in entries) > shutil.disk_usage(stage).free:
                raise ValidationError(_("The disk has no room to unpack the backup."))
            archive.extractall(stage, entries)
    except (*bundle.DAMAGE, KeyError, TypeError):
        raise _damaged() from None
    for path in stage.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)


def _check_database(path: Path) -> None:
    try:
        if not queries.is_intact(path):
            raise _damaged()
        applied = queries.applied_migrations(path)
    except sqlite3.DatabaseError:
        raise _damaged() from None
    if applied - set(MigrationLoader(None).disk_migrations):
        raise _too_new()


def _put_in_place(folder: Path, stage: Path) -> None:
    """Names of files are random, so in S3 the new can go beside the old."""
    parts = set(KEYS) | ({FILES} if storage.is_local() else set())
    if not storage.is_local():
        for path in (path for path in (stage / FILES).rglob("*") if path.is_file()):
            with path.open("rb") as file:
                default_storage.save(path.relative_to(stage / FILES).as_posix(), File(file))
        # The database that used the bucket may be in use still, so this copy must not tidy it.
        if any(storage.names(cleanup.USERS)):
            default_storage.save(f"{cleanup.USERS}/restored", ContentFile(b""))
    if not is_postgresql():
        return _swap(folder, stage, parts | {part for part in PARTS if part.startswith(DATABASE)})
    with tables.staged(stage / DATABASE) as alias, transaction.atomic():
        tables.copy(alias, DEFAULT_DB_ALIAS)
        connection.check_constraints()
        _swap(folder, stage, parts)


def _swap(folder: Path, stage: Path, parts: set[str]) -> None:
    # Outside the stage, so that the old data outlives a failure to put it back.
    old = Path(tempfile.mkdtemp(prefix="before-restore-", dir=folder))
    moves = [(folder / part, old / part) for part in parts if (folder / part).exists()]
    moves += [(stage / part, folder / part) for part in parts if (stage / part).exists()]
    done = []
    try:
        for here, there in moves:
            here.replace(there)
            done.append((here, there))
    except BaseException:
        for here, there in reversed(done):
            there.replace(here)
        old.rmdir()
        raise
    shutil.rmtree(old)


def _in_use(what: Path | str) -> ValidationError:
    message = _("A server or another command is using %(path)s. Stop it first.")
    return ValidationError(message % {"path": what})


def _damaged() -> ValidationError:
    return ValidationError(_("This is not a backup, or it is damaged. Nothing was changed."))


def _too_new() -> ValidationError:
    return ValidationError(_("This backup is from a newer GPTsmith. Upgrade first."))
