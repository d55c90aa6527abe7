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

_passed = False


def fault() -> str:
    """Why there can be no sandbox here, if there cannot."""
    global _passed
    if sys.platform != "linux":
        return sys.platform
    if not _passed and (found := _try()):
        return found
    _passed = True
    return ""


def _try() -> str:
    with (
        TemporaryDirectory() as outside,
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.socket(type=socket.SOCK_DGRAM) as datagrams,
        closing(Sandbox([], Limits(seconds=30, memory_bytes=2**29))) as sandbox,
    ):
        (canary := Path(outside, "canary")).touch(0o600)
        datagrams.bind(("127.0.0.1", 0))
        ports = {"port": listener.getsockname()[1], "udp_port": datagrams.getsockname()[1]}
        ran = sandbox.run(PROBE, {"canary": str(canary), "parent": os.getpid(), **ports})
        if not ran.succeeded:
            return (ran.output.strip() or ran.ended).splitlines()[-1][:300]
        reached = json.loads(ran.output) + ["permissions"] * bool(canary.stat().st_mode & 0o066)
    return "" if reached == ["its own folder"] else f"not confined: {', '.join(reached[1:])}"
