"""Files that are still being written, and the removal of those whose writer was killed."""

import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NoReturn

PREFIX = "gptsmith-"
SUFFIX = ".partial"


@contextmanager
def replacing(target: Path) -> Iterator[IO[bytes]]:
    """A partial file of mode 600 beside the target, which takes its place once it is complete."""
    remove_abandoned(target.parent)
    with unwinding_on_signals():
        file, partial = _create(target.parent)
        try:
            with file:
                yield file
                file.flush()
                os.fsync(file.fileno())
                # Windows cannot rename an open file. Elsewhere, closing it would unlock it.
                if sys.platform == "win32":
                    file.close()
                partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """Removes the partial files in this folder that no living process is writing."""
    for path in folder.glob(f"{PREFIX}*{SUFFIX}"):
        # A writer's lock ends with its process. Windows refuses to remove a file that is open.
        with suppress(OSError):
            if sys.platform == "win32":
                path.unlink()
            elif path.is_file():
                with path.open("r+b") as file:
                    _lock(file, wait=False)
                    path.unlink()


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP run `finally` blocks, as Ctrl-C does."""
    fatal_signals = _fatal_signals()
    for number in fatal_signals:
        signal.signal(number, _exit)
    try:
        yield
    finally:
        for number in fatal_signals:
            signal.signal(number, signal.SIG_DFL)


def _fatal_signals() -> list[signal.Signals]:
    """Those of SIGTERM and SIGHUP that have no handler, if this thread may give them one."""
    if threading.current_thread() is not threading.main_thread():
        return []
    # By name, as Windows has no SIGHUP.
    numbers = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    return [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]


def _exit(number: int, frame: object) -> NoReturn:
    raise SystemExit(128 + number)


def _create(folder: Path) -> tuple[IO[bytes], Path]:
    """A new partial file in this folder, open and locked, and its path."""
    while True:
        handle, name = tempfile.mkstemp(suffix=SUFFIX, prefix=PREFIX, dir=folder)
        file = os.fdopen(handle, "wb")
        # On a file system with no locks, nobody else can get one and remove the file either.
        with suppress(OSError):
            _lock(file, wait=True)
        # Until it was locked, another process could take it for abandoned.
        if Path(name).exists():
            return file, Path(name)
        file.close()


def _lock(file: IO[bytes], wait: bool) -> None:
    if sys.platform != "win32":
        import fcntl

        flags = fcntl.LOCK_EX
        if not wait:
            flags |= fcntl.LOCK_NB
        fcntl.flock(file, flags)
