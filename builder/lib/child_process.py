"""Runs one of our modules in a process that cannot outlive this one.

The parent writes orders as JSON lines, and the child answers in JSON lines.
"""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from queue import Empty, LifoQueue, Queue
from typing import Any, BinaryIO, NoReturn

from builder.lib import child_environment

logger = logging.getLogger(__name__)

ChildMessage = dict[str, Any]

POOL_SIZE = 2
# A pool's child keeps a much shorter limit of its own. This is for one that has hung.
POOL_TIMEOUT_SECONDS = 15


class ChildTimeout(BaseException):
    """A child's time limit has passed. No `except Exception` in a library can swallow it."""


class ChildProcess:
    """A running child. `tell` sends it an order, and iterating over it gives its messages."""

    def __init__(self, module: str, order: ChildMessage | None = None) -> None:
        environment = child_environment.environment(module)
        environment["PYTHONPATH"] = str(Path(__file__).parents[2])
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            # Ctrl-C is for the parent alone; the child would look as if it had crashed.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        if order is not None:
            self.tell(order)
        self._lines: Queue[bytes] = Queue(maxsize=64)
        self._is_closed = False
        threading.Thread(target=self._read_lines, name="child", daemon=True).start()

    def tell(self, order: ChildMessage) -> None:
        assert self.process.stdin
        # If the child has died, its messages end, which is how the caller learns of it.
        # Windows reports a broken pipe as an invalid argument.
        with suppress(OSError):
            self.process.stdin.write(json.dumps(order).encode() + b"\n")
            self.process.stdin.flush()

    def _read_lines(self) -> None:
        """Queues the child's complete lines, and then an empty one that stands for the end."""
        assert self.process.stdout
        try:
            with self.process.stdout as output:
                while not self._is_closed:
                    line = output.readline()
                    if not line.endswith(b"\n"):
                        break
                    self._lines.put(line)
        finally:
            self._lines.put(b"")

    def __iter__(self) -> Iterator[ChildMessage]:
        """The child's messages until it ends, and an empty one for each second of silence."""
        while True:
            try:
                line = self._lines.get(timeout=1)
            except Empty:
                line = b"{}"
            if not line:
                return
            yield json.loads(line)

    def close(self) -> None:
        """Kills the child, and waits until it has gone."""
        self._is_closed = True
        self.process.kill()
        self.process.wait()
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        # The thread that reads lines may be waiting for room in the queue.
        with suppress(Empty):
            while True:
                self._lines.get_nowait()


class ChildPool:
    """Children that answer each order with one message, and are kept for the next."""

    def __init__(self, module: str) -> None:
        self._module = module
        # None stands for a child that is not running. A second starts only if the first is busy.
        self._idle: LifoQueue[ChildProcess | None] = LifoQueue()
        for _ in range(POOL_SIZE):
            self._idle.put(None)

    def ask(self, order: ChildMessage) -> ChildMessage | None:
        """The child's answer, or None if it crashed, hung or could not be started."""
        child = self._idle.get()
        reply = None
        try:
            if child and child.process.poll() is not None:
                child.close()
                child = None
            child = child or ChildProcess(self._module)
            child.tell(order)
            reply = _first_message(child, POOL_TIMEOUT_SECONDS)
        except OSError as error:
            logger.warning("%s could not be started: %s", self._module, error)
        finally:
            if reply:
                self._idle.put(child)
            else:
                self._idle.put(None)
                if child:
                    child.close()
        return reply


def _first_message(child: ChildProcess, seconds: int) -> ChildMessage | None:
    # Each second of silence is an empty message.
    for message in islice(child, seconds):
        if message:
            return message
    return None


def open_browser(address: str) -> None:
    """As `webbrowser.open`, whose browser would inherit this process's whole environment."""
    command = [sys.executable, "-P", "-m", "webbrowser", address]
    environment = child_environment.environment("webbrowser")
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL)


def connect_to_parent() -> tuple[Iterator[ChildMessage], Callable[..., None]]:
    """For the child: its orders, and a function that sends its keyword arguments as a message."""
    orders: Queue[ChildMessage] = Queue()
    # Whatever a library prints must not mix with the messages.
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    pipe = _take_standard_input()

    def read_orders() -> None:
        try:
            for line in pipe:
                orders.put(json.loads(line))
        finally:
            # The pipe closes when the parent ends, however it ends.
            os._exit(1)

    def send(**message: Any) -> None:
        output.write(json.dumps(message) + "\n")
        output.flush()

    threading.Thread(target=read_orders, daemon=True).start()
    return iter(orders.get, None), send


def _take_standard_input() -> BinaryIO:
    """The pipe from the parent. The standard input is empty from then on.

    On Windows a waiting read holds up every other use of its pipe. Libraries such as numpy's
    look at the standard input as they load, and would wait for the next order.
    """
    pipe = os.fdopen(os.dup(0), "rb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        # A library with a C runtime of its own asks Windows, which keeps a record apart from ours.
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(0))
        ctypes.windll.kernel32.SetStdHandle(subprocess.STD_INPUT_HANDLE, handle)
    return pipe


def limit_memory(gigabytes: int) -> None:
    """For the child: makes allocations beyond this size fail. It does so only on Linux."""
    if sys.platform == "linux":
        import resource

        max_bytes = gigabytes * 2**30
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, max_bytes))


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """For the child: raises ChildTimeout after this much processor time, even inside a regex.

    Only a signal stops a regex, and only on the main thread, so the server cannot do the same.
    Windows has no such signal, and there the parent's limit must do.
    """
    if sys.platform == "win32":
        yield
        return
    signal.signal(signal.SIGPROF, _interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _interrupt(*args: object) -> NoReturn:
    raise ChildTimeout
