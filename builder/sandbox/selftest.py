"""Before its first use, the sandbox must fail to reach some canaries."""

import json
import os
import socket
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from builder.sandbox.process import Limits, Sandbox

PROBE = """
import json, os, socket

def child():
    os.fork() or os._exit(0)

def reached(attempt):
    try:
        attempt()
    except (OSError, KeyError, MemoryError):
        return False
    return True

attempts = {
    "its own folder": lambda: open("mine", "w").write("x"),
    "reading": lambda: open(canary).read(),
    "writing": lambda: open(canary + "2", "w"),
    "TCP": lambda: socket.create_connection(("127.0.0.1", port), 2),
    "UDP": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", udp_port)),
    "signals": lambda: os.kill(parent, 0),
    "the environment": lambda: os.environ["PATH"],
    "processes": child,
    "memory": lambda: bytes(2**30),
}
os.chmod(canary, 0o666)
return [name for name, attempt in attempts.items() if reached(attempt)]
"""

# The one attempt of the probe that must succeed.
ALLOWED_ATTEMPT = "its own folder"

_passed = False


def fault() -> str:
    """Why there can be no sandbox here, if there cannot."""
    global _passed
    if sys.platform != "linux":
        return sys.platform
    if _passed:
        return ""
    failure = _run_probe()
    if not failure:
        _passed = True
    return failure


def _run_probe() -> str:
    """What went wrong when the probe ran in a sandbox, or an empty string."""
    with (
        TemporaryDirectory() as outside,
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.socket(type=socket.SOCK_DGRAM) as datagrams,
        closing(Sandbox([], Limits(seconds=30, memory_bytes=2**29))) as sandbox,
    ):
        canary = Path(outside, "canary")
        canary.touch(0o600)
        datagrams.bind(("127.0.0.1", 0))
        _, port = listener.getsockname()
        _, udp_port = datagrams.getsockname()
        targets = {"canary": str(canary), "parent": os.getpid(), "port": port, "udp_port": udp_port}
        result = sandbox.run(PROBE, targets)
        if not result.succeeded:
            last_line = (result.output.strip() or result.ended).splitlines()[-1]
            return last_line[:300]
        reached = json.loads(result.output)
        if canary.stat().st_mode & 0o066:
            reached.append("permissions")
    if reached == [ALLOWED_ATTEMPT]:
        return ""
    return f"not confined: {', '.join(reached[1:])}"
