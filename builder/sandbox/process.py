"""A sandbox: one Python process in a folder of its own, and the watch that is kept on it."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
import zoneinfo
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from builder.sandbox import allowed_paths, folder
from builder.sandbox.output import OutputReader

PREFIX = "gptsmith-sandbox-"
WATCH_SECONDS = 0.05
STOPPED = "It was stopped."
# -P and -s keep the folder off `sys.path`, as the process starts before it is confined.
PYTHON_FLAGS = ["-P", "-s", "-B", "-u", "-X", "utf8"]
START = (
    "import sys; sys.path.append(sys.argv.pop()); import builder.sandbox.inside.cell as c; c.main()"
)


@dataclass(frozen=True)
class Limits:
    """What a sandbox may use. `seconds` and `output_bytes` are for each piece of code."""

    seconds: float = 120
    memory_bytes: int = 2 * 2**30
    disk_bytes: int = 2**30
    file_bytes: int = 200 * 2**20
    output_bytes: int = 10 * 2**20
    threads: int = 64


@dataclass(frozen=True)
class CellResult:
    """What came of running one piece of code."""

    output: str
    succeeded: bool
    # Why the process was ended, if it was. Its variables and its files are then gone.
    ended: str = ""


class Sandbox:
    """A confined Python process, which keeps its variables and its files from call to call.

    `private` are folders that it must not read, even where they lie inside Python's.
    """

    def __init__(self, private: Iterable[Path], limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        self._top = Path(tempfile.mkdtemp(prefix=f"{PREFIX}{os.getpid()}-")).resolve()
        self.folder = self._top / "files"
        self._private = [*private, self._top.parent]
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = threading.Event()
        self._busy = threading.Lock()
        self._make_folders()

    def run(
        self,
        code: str,
        arguments: dict[str, Any] | None = None,
        say: Callable[[str], None] = lambda text: None,
    ) -> CellResult:
        """Runs code as a notebook's cell, or as a function's body if there are `arguments`.

        `say` is given the output as it comes. The process dies with the thread that started it.
        """
        with self._busy:
            if self._closed.is_set():
                return CellResult("", succeeded=False, ended=STOPPED)
            output = OutputReader(say)
            orders = []
            if not self._process:
                orders.append(self._setup())
                self._process = self._spawn()
            orders.append({"code": code, "arguments": arguments, "mark": output.mark})
            process = self._process
            process.send_signal(signal.SIGCONT)
            unsent = "".join(json.dumps(order) + "\n" for order in orders).encode()
            ended = self._watch(process, unsent, output)
            if not ended:
                # Its threads must not go on between calls, when nothing watches.
                process.send_signal(signal.SIGSTOP)
                ended = self._broken_limit(process.pid)
            if ended:
                # What it wrote may be cut short, or be the very thing that broke a limit.
                self._kill()
                folder.remove(self._top)
                self._make_folders()
            succeeded = output.verdict == "1" and not ended
            return CellResult(output.text, succeeded, ended)

    def close(self) -> None:
        self._closed.set()
        with self._busy:
            self._kill()
            folder.remove(self._top)

    def _make_folders(self) -> None:
        for path in (self._top, self.folder, self._top / "tmp"):
            path.mkdir(mode=0o700, exist_ok=True)

    def _setup(self) -> dict[str, Any]:
        """The first order to a new process, by which it confines itself."""
        limits = self.limits
        rlimits = {"AS": limits.memory_bytes, "FSIZE": limits.file_bytes, "NOFILE": 256, "CORE": 0}
        # For when nothing watches, as the server is frozen.
        rlimits["CPU"] = int(limits.seconds * 30) + 60
        return {"folder": str(self._top), "rlimits": rlimits, **allowed_paths.rules(self._private)}

    def _spawn(self) -> "subprocess.Popen[bytes]":
        scratch = str(self._top / "tmp")
        environment = {
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "MPLBACKEND": "agg",
            # pandas fits its tables to this.
            "COLUMNS": "200",
            **dict.fromkeys(("TMPDIR", "MPLCONFIGDIR", "XDG_CACHE_HOME"), scratch),
            # Each thread and each arena would reserve address space, which is what is limited.
            **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MALLOC_ARENA_MAX"), "1"),
            "PYTHONPATH": os.pathsep.join(allowed_paths.import_path()),
            "PYTHONTZPATH": os.pathsep.join(zoneinfo.TZPATH),
        }
        process = subprocess.Popen(
            [sys.executable, *PYTHON_FLAGS, "-c", START, str(allowed_paths.ROOT)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            cwd=self.folder,
            env=environment,
            start_new_session=True,
        )
        assert process.stdin
        os.set_blocking(process.stdin.fileno(), False)
        return process

    def _watch(
        self, process: "subprocess.Popen[bytes]", unsent: bytes, output: OutputReader
    ) -> str:
        """Sends the orders and reads the output until the code is done, or must be ended.

        Returns why the process must be ended, or an empty string.
        """
        assert process.stdin
        assert process.stdout
        started = time.monotonic()
        last_checked = started
        poll = select.poll()
        poll.register(process.stdout, select.POLLIN)
        while not output.verdict:
            if unsent:
                with suppress(BlockingIOError, BrokenPipeError):
                    written = os.write(process.stdin.fileno(), unsent)
                    unsent = unsent[written:]
            timeout_ms = 1 if unsent else WATCH_SECONDS * 1000
            if poll.poll(timeout_ms):
                data = os.read(process.stdout.fileno(), 2**16)
                if not data:
                    return "The process ended. It may have run out of memory."
                output.add(data)
            if self._closed.is_set():
                return STOPPED
            if output.size > self.limits.output_bytes:
                return f"It printed more than {self.limits.output_bytes // 2**20} MB."
            now = time.monotonic()
            if now > started + self.limits.seconds:
                return f"It ran for more than {self.limits.seconds:g} seconds."
            if now > last_checked + WATCH_SECONDS:
                if broken_limit := self._broken_limit(process.pid):
                    return broken_limit
                last_checked = now
        return ""

    def _broken_limit(self, pid: int) -> str:
        """Which limit is broken, if any, of those that the kernel keeps only with privileges."""
        limits = self.limits
        with suppress(FileNotFoundError, ProcessLookupError):
            threads = re.findall(rb"\nThreads:\s+(\d+)", Path(f"/proc/{pid}/status").read_bytes())
            if int(threads[0]) > limits.threads:
                return f"It started more than {limits.threads} threads."
        with suppress(folder.FolderTooLarge):
            if folder.disk_used(self._top, pid, limits.file_bytes) <= limits.disk_bytes:
                return ""
        return f"Its files took more than {limits.disk_bytes // 2**20} MB, or were too many."

    def _kill(self) -> None:
        process = self._process
        if process:
            self._process = None
            with process:
                process.kill()


def remove_abandoned() -> None:
    """Removes the sandbox folders of a server that was killed."""
    if sys.platform != "linux":
        return
    for path in Path(tempfile.gettempdir()).glob(f"{PREFIX}*-*"):
        server_pid, _, _ = path.name.removeprefix(PREFIX).partition("-")
        with suppress(FileNotFoundError):
            is_ours = path.lstat().st_uid == os.getuid() and not path.is_symlink()
            if is_ours and not Path("/proc", server_pid).exists():
                folder.remove(path)
