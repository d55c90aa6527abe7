"""A sandbox's folder, seen from outside. Nothing in it is trusted, and no link is followed."""

import os
import stat
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from builder.lib import child_environment

MAX_ENTRIES = 2000
MAX_DEPTH = 20


class FolderTooLarge(Exception):
    """A folder has too many entries, or some that cannot be counted."""


class FileFingerprint(NamedTuple):
    """What changes about a file when it is written or replaced."""

    inode: int
    size: int
    modified_ns: int


def entries(top: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Everything below a folder, by its relative path. Raises FolderTooLarge."""
    # Each folder that is found is added, and so is visited in its turn.
    folders = [("", 0)]
    count = 0
    for folder, depth in folders:
        try:
            with os.scandir(top / folder) as listing:
                for entry in listing:
                    count += 1
                    if count > MAX_ENTRIES or depth > MAX_DEPTH:
                        raise FolderTooLarge
                    with suppress(FileNotFoundError):
                        status = entry.stat(follow_symlinks=False)
                        if stat.S_ISDIR(status.st_mode):
                            folders.append((f"{folder}{entry.name}/", depth + 1))
                        yield folder + entry.name, status
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            raise FolderTooLarge from None


def disk_used(top: Path, pid: int, max_file_bytes: int) -> int:
    """The bytes in a folder, with those of deleted files that the process still holds."""
    sizes_by_inode = {status.st_ino: status.st_size for _, status in entries(top)}
    with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
        for mapping in Path(f"/proc/{pid}/maps").read_bytes().split(b"\n"):
            if mapping.endswith(b"(deleted)") and bytes(top) in mapping:
                _address, _permissions, _offset, _device, inode, *_path = mapping.split()
                # The size of a file that is only mapped cannot be had, so the worst is assumed.
                sizes_by_inode[int(inode)] = max_file_bytes
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                status = descriptor.stat()
                if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                    sizes_by_inode[status.st_ino] = status.st_size
    return sum(sizes_by_inode.values())


def files(top: Path) -> dict[str, FileFingerprint]:
    """The `FileFingerprint` of each file that is worth keeping, by its relative path."""
    fingerprints: dict[str, FileFingerprint] = {}
    for name, status in entries(top):
        is_hidden = "/." in f"/{name}" or "__pycache__" in name
        if stat.S_ISREG(status.st_mode) and not is_hidden:
            fingerprints[name] = FileFingerprint(status.st_ino, status.st_size, status.st_mtime_ns)
    return fingerprints


def open_file(top: Path, name: str) -> BinaryIO:
    """A regular file below `top`, opened one folder at a time so that no link is followed."""
    descriptor = os.open(top, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    for part in name.split("/"):
        try:
            inner = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
        finally:
            os.close(descriptor)
        descriptor = inner
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise FileNotFoundError(name)
    return os.fdopen(descriptor, "rb")


def remove(top: Path) -> None:
    # These cope with any depth, which shutil does not.
    for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
        subprocess.run(
            [*command, "--", top],
            check=False,
            capture_output=True,
            env=child_environment.environment(),
        )
