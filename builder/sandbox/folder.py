"""A sandbox's folder, seen from outside. Nothing in it is trusted, and no link is followed."""

import os
import stat
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from builder.lib import child_environment

MAX_ENTRIES = 2000
MAX_DEPTH = 20


class FolderTooLarge(Exception):
    """It has too many entries, or some cannot be counted."""


def entries(top: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Everything below a folder, by its relative path."""
    folders, count = [("", 0)], 0
    for folder, depth in folders:
        try:
            with os.scandir(top / folder) as listing:
                for entry in listing:
                    if (count := count + 1) > MAX_ENTRIES or depth > MAX_DEPTH:
                        raise FolderTooLarge
                    with suppress(FileNotFoundError):
                        facts = entry.stat(follow_symlinks=False)
                        if stat.S_ISDIR(facts.st_mode):
                            folders.append((f"{folder}{entry.name}/", depth + 1))
                        yield folder + entry.name, facts
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            raise FolderTooLarge from None


def disk_used(top: Path, pid: int, largest_file: int) -> int:
    """Files that were deleted count too, for as long as the process holds them."""
    sizes = {facts.st_ino: facts.st_size for _, facts in entries(top)}
    with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
        for line in Path(f"/proc/{pid}/maps").read_bytes().split(b"\n"):
            if line.endswith(b"(deleted)") and bytes(top) in line:
                sizes[int(line.split()[4])] = largest_file
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                if stat.S_ISREG((facts := descriptor.stat()).st_mode) and not facts.st_nlink:
                    sizes[facts.st_ino] = facts.st_size
    return sum(sizes.values())


def files(top: Path) -> dict[str, tuple[int, ...]]:
    """Each file that is worth keeping, and what changes when it does."""
    return {
        name: (facts.st_ino, facts.st_size, facts.st_mtime_ns)
        for name, facts in entries(top)
        if stat.S_ISREG(facts.st_mode) and "/." not in f"/{name}" and "__pycache__" not in name
    }


def opened(top: Path, name: str) -> BinaryIO:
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
