"""A full disk. Work is refused a little before that, while its failure can still be recorded."""

import errno
import shutil
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import OperationalError
from django.utils.translation import gettext_lazy

MARGIN_BYTES = 16 * 2**20
# Held in a file, and given up if something else fills the disk.
RESERVE_BYTES = 4 * 2**20
FULL_MESSAGE = gettext_lazy(
    "The server's disk is full. Ask its admin to free some space, then try again."
)


def require_space(size: int = 0) -> None:
    """Raises the OSError of a full disk, unless it has room for this many bytes and a margin."""
    if _free_bytes() < MARGIN_BYTES + size:
        raise OSError(errno.ENOSPC, "No space left on device")


def handle_if_full(error: BaseException) -> bool:
    """Whether an error means that a disk is full. If ours still is, this frees the reserve."""
    if not _means_full_disk(error):
        return False
    if _free_bytes() < RESERVE_BYTES:
        _reserve_file().unlink(missing_ok=True)
    return True


def keep_reserve() -> None:
    """Makes the reserve file, if it is gone and there is room for it."""
    if not _reserve_file().exists():
        with suppress(OSError):
            require_space(RESERVE_BYTES)
            _reserve_file().write_bytes(bytes(RESERVE_BYTES))


def _means_full_disk(error: BaseException) -> bool:
    if isinstance(error, OperationalError):
        # SQLite's words, and PostgreSQL's code.
        return "disk is full" in str(error) or getattr(error.__cause__, "sqlstate", "") == "53100"
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _free_bytes() -> int:
    return shutil.disk_usage(settings.DATA_DIR).free


def _reserve_file() -> Path:
    return settings.DATA_DIR / "reserve"
