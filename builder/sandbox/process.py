"""A sandbox: one Python process in a folder of its own, and the watch that is kept on it."""

import codecs
import json
import os
import re
import secrets
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from builder.sandbox import allowed_paths, folder

PREFIX = "gptsmith-sandbox-"
WATCH_SECONDS = 0.05
# Of longer output, the start and the end are kept.
KEPT_CHARACTERS = 20_000
START = (
    "import sys; sys.path.append(sys.argv.pop()); import builder.sandbox.inside.cell as c; c.main()"
)


@dataclass(frozen=True)
class Limits:
    seconds: float = 120
    memory_bytes: int = 2 * 2**30
    disk_bytes: int = 2**30
    file_bytes: int = 200 * 2**20
    output_bytes: int = 10 * 2**20
    threads: int = 64


@dataclass(frozen=True)
class CellResult:
    output: str
    succeeded: bool
    # Why the process was ended, if it was. Its variables and its files are then gone.
    ended: str = ""


class OutputReader:
    """Splits what comes from the process into its text and the mark at the end."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.mark = f"\0{secrets.token_hex(8)}"
        self.size, self.verdict = 0, ""
        self._say, self._decoder = say, codecs.getincrementaldecoder("utf-8")("replace")
        self._start = self._end = self._held = ""
        self._cut = False

    def add(self, data: bytes) -> None:
        self.size += len(data)
        text = self._held + self._decoder.decode(data)
        before, found, after = text.partition(self.mark)
        if found and after:
            text, self._held, self.verdict = before, "", after[0]
        else:
            at = text.rfind("\0", -len(self.mark))
            text, self._held = (text, "") if at < 0 else (text[:at], text[at:])
        room = KEPT_CHARACTERS // 2 - len(self._start)
        if shown := text[:room]:
            self._start += shown
            self._say(shown)
        self._cut |= len(self._end) + len(text[room:]) > KEPT_CHARACTERS // 2
        self._end = (self._end + text[room:])[-KEPT_CHARACTERS // 2 :]

    @property
    def text(self) -> str:
        gap = "\n[Output was left out here.]\n" if self._cut else ""
        return (self._start + gap + self._end).replace("\0", "")


class Sandbox:
    """`private` are folders that it must not read, even where they lie inside Python's."""

    def __init__(self, private: Iterable[Path], limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        self._top = Path(tempfile.mkdtemp(prefix=f"{PREFIX}{os.getpid()}-")).resolve()
        self.folder = self._top / "files"
        self._private = [*private, self._top.parent]
        self._process: subprocess.Popen[bytes] | None = None
        self._closed, self._busy = threading.Event(), threading.Lock()
        self._furnish()

    def run(
        self,
        code: str,
        arguments: dict[str, Any] | None = None,
        say: Callable[[str], None] = lambda text: None,
    ) -> CellResult:
        """With `arguments`, the code is a function's body. The process dies with this thread."""
        with self._busy:
            if self._closed.is_set():
                return CellResult("", False, "It was stopped.")
            output, orders = OutputReader(say), [] if self._process else [self._setup()]
            orders.append({"code": code, "arguments": arguments, "mark": output.mark})
            process = self._process = self._process or self._spawn()
            process.send_signal(signal.SIGCONT)
            unsent = "".join(json.dumps(order) + "\n" for order in orders).encode()
            ended = self._watch(process, unsent, output)
            if not ended:
                # Its threads must not go on between calls, when nothing watches.
                process.send_signal(signal.SIGSTOP)
                ended = self._excess(process.pid)
            if ended:
                # What it wrote may be cut short, or be the very thing that broke a limit.
                self._kill()
                folder.remove(self._top)
                self._furnish()
            return CellResult(output.text, output.verdict == "1" and not ended, ended)

    def close(self) -> None:
        self._closed.set()
        with self._busy:
            self._kill()
            folder.remove(self._top)

    def _furnish(self) -> None:
        for path in (self._top, self.folder, self._top / "tmp"):
            path.mkdir(mode=0o700, exist_ok=True)

    def _setup(self) -> dict[str, Any]:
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
        }
        process = subprocess.Popen(
            # In isolation from the folder, as the process starts before it is shut in.
            [
                sys.executable,
                "-P",
                "-s",
                "-B",
                "-u",
                "-X",
                "utf8",
                "-c",
                START,
                str(allowed_paths.ROOT),
            ],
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
        assert process.stdin and process.stdout
        began = checked = time.monotonic()
        poll = select.poll()
        poll.register(process.stdout, select.POLLIN)
        while not output.verdict:
            with suppress(BlockingIOError, BrokenPipeError):
                unsent = unsent[os.write(process.stdin.fileno(), unsent) :] if unsent else b""
            if poll.poll(1 if unsent else WATCH_SECONDS * 1000):
                if not (data := os.read(process.stdout.fileno(), 2**16)):
                    return "The process ended. It may have run out of memory."
                output.add(data)
            if self._closed.is_set():
                return "It was stopped."
            if output.size > self.limits.output_bytes:
                return f"It printed more than {self.limits.output_bytes // 2**20} MB."
            if (now := time.monotonic()) > began + self.limits.seconds:
                return f"It ran for more than {self.limits.seconds:g} seconds."
            if now > checked + WATCH_SECONDS:
                if excess := self._excess(process.pid):
                    return excess
                checked = now
        return ""

    def _excess(self, pid: int) -> str:
        """The limits that the kernel cannot keep for us without privileges."""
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
        if process := self._process:
            self._process = None
            with process:
                process.kill()


def remove_abandoned() -> None:
    """The folders of a server that was killed."""
    for path in Path(tempfile.gettempdir()).glob(f"{PREFIX}*-*") if sys.platform == "linux" else []:
        with suppress(FileNotFoundError):
            is_ours = path.lstat().st_uid == os.getuid() and not path.is_symlink()
            if is_ours and not Path("/proc", path.name.split("-")[2]).exists():
                folder.remove(path)
