"""Runs one of our modules in a process that cannot outlive this one.

The parent writes orders as JSON lines, and the child answers in JSON lines.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue
from typing import Any

Message = dict[str, Any]


class Child:
    def __init__(self, module: str, order: Message) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)},
            # Ctrl-C is for the parent alone; the child would look as if it had crashed.
            start_new_session=True,
        )
        self.tell(order)
        self._lines: Queue[bytes] = Queue(maxsize=64)
        self._closed = False
        threading.Thread(target=self._listen, daemon=True).start()

    def tell(self, order: Message) -> None:
        assert self.process.stdin
        # If the child has died, its messages end, which is how the caller learns of it.
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(order).encode() + b"\n")
            self.process.stdin.flush()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as output:
            while not self._closed and (line := output.readline()).endswith(b"\n"):
                self._lines.put(line)
        self._lines.put(b"")

    def __iter__(self) -> Iterator[Message]:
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
        self._closed = True
        self.process.kill()
        self.process.wait()
        assert self.process.stdin
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        with suppress(Empty):
            while True:
                self._lines.get_nowait()


def begin() -> tuple[Iterator[Message], Callable[..., None]]:
    """For the child: its orders, and a function that sends its keyword arguments as a message."""
    orders: Queue[Message] = Queue()
    # Whatever a library prints must not mix with the messages.
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def listen() -> None:
        for line in os.fdopen(os.dup(0), "rb"):
            orders.put(json.loads(line))
        os._exit(1)

    def send(**message: Any) -> None:
        output.write(json.dumps(message) + "\n")
        output.flush()

    threading.Thread(target=listen, daemon=True).start()
    return iter(orders.get, None), send


def limit_memory(gigabytes: int) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (gigabytes * 2**30,) * 2)
