"""A full disk. Work is refused a little before that, while its failure can still be recorded."""

import errno
import shutil
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import OperationalError
from django.utils.translation import gettext_lazy

MARGIN = 16 * 2**20
# Held in a file, and given up if something else fills the disk.
RESERVE = 4 * 2**20
FULL = gettext_lazy("The server's disk is full. Ask its admin to free some space, then try again.")


def need(size: int = 0) -> None:
    if shutil.disk_usage(settings.DATA_DIR).free < MARGIN + size:
        raise OSError(errno.ENOSPC, "No space left on device")


def was_full(error: BaseException) -> bool:
    """If that is what the error means, this also frees the reserve."""
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    if isinstance(error, OperationalError):
        # SQLite's words, and PostgreSQL's code.
        full = "disk is full" in str(error) or getattr(error.__cause__, "sqlstate", "") == "53100"
    if full and shutil.disk_usage(settings.DATA_DIR).free < RESERVE:
        _reserve().unlink(missing_ok=True)
    return full


def keep_reserve() -> None:
    if not _reserve().exists():
        with suppress(OSError):
            need(RESERVE)
            _reserve().write_bytes(bytes(RESERVE))


def _reserve() -> Path:
    return settings.DATA_DIR / "reserve"
