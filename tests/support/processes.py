"""Starts processes in scratch folders, and waits for them."""

import atexit
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).parents[2]
POLL_SECONDS = 0.02
START_SECONDS = 60


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def eventually(
    condition: Callable[[], T], seconds: float = 40, ignoring: tuple[type[Exception], ...] = ()
) -> T:
    """Calls `condition` until it returns something true, and returns that."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(*ignoring):
            if result := condition():
                return result
        if time.monotonic() > deadline:
            raise TimeoutError(f"It did not happen in {seconds} seconds")
        time.sleep(POLL_SECONDS)


def scratch_folder() -> Path:
    """A new folder, which is deleted when this process exits."""
    folder = Path(tempfile.mkdtemp(prefix="gptsmith-scratch-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


class LoggedProcess:
    """A process whose output goes to a file. It can be stopped and started again."""

    def __init__(self, command: Iterable[object], log_path: Path, **options: Any) -> None:
        self._command = [str(word) for word in command]
        self._log_path = log_path
        self._options = options
        self.start()

    def start(self) -> None:
        with self._log_path.open("a") as log:
            self.popen = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)

    def stop(self, signal_number: int = signal.SIGKILL) -> None:
        self.popen.send_signal(signal_number)
        self.popen.wait()

    @property
    def log(self) -> str:
        return self._log_path.read_text()

    def check_running(self) -> None:
        if self.popen.poll() is not None:
            raise RuntimeError(f"{self._command} has exited:\n{self.log}")

    def await_output(self, text: str) -> None:
        def has_printed() -> bool:
            self.check_running()
            return text in self.log

        eventually(has_printed, START_SECONDS)


class ProcessGroup:
    """Processes that share a working folder, and are killed together at the end of a `with`.

    Without a `folder` the group makes one, and deletes it at the end too.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._owns_folder = folder is None
        self.folder = folder or scratch_folder()
        self.processes: list[LoggedProcess] = []

    def start(self, *command: object, **options: Any) -> LoggedProcess:
        """Starts a process in the folder. The `options` are those of `subprocess.Popen`."""
        log_path = self.folder / f"{len(self.processes)}.log"
        process = LoggedProcess(command, log_path, cwd=self.folder, **options)
        self.processes.append(process)
        return process

    @property
    def log(self) -> str:
        """Everything that the processes have printed."""
        return "".join(path.read_text() for path in sorted(self.folder.glob("*.log")))

    def close(self) -> None:
        """Kills the processes, and keeps their folder."""
        for process in self.processes:
            process.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *args: object) -> None:
        self.close()
        if self._owns_folder:
            shutil.rmtree(self.folder, ignore_errors=True)
