"""Tries each guard against canaries of its own: in a sandbox, and as a control in plain Python.

It is a program, so that it can be run as another user. It prints what each attempt reached.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[3]))

from builder.sandbox import selftest
from builder.sandbox.process import Limits, Sandbox

MB = 2**20
LIMITS = Limits(
    seconds=10,
    memory_bytes=400 * MB,
    disk_bytes=8 * MB,
    file_bytes=4 * MB,
    output_bytes=MB,
    threads=8,
)
START = "import ctypes, fcntl, mmap, os, resource, socket, subprocess, sys, threading, time\n"
CHUNK = "bytes(3 * 2**20)"
# Each succeeds in plain Python. The names in braces are the canaries.
ATTEMPTS = {
    "tcp": "socket.create_connection(('127.0.0.1', {tcp}))",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp}))",
    "unix socket": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{outside}/socket')",
    "listening": "socket.create_server(('127.0.0.1', 0))",
    "reading": "open('{outside}/.env').read()",
    "listing": "os.listdir('{outside}')",
    "the source": "open('{source}').read()",
    "another sandbox": "open('{neighbour}/theirs').read()",
    "a symlink": "os.symlink('{outside}/.env', 'link')",
    "a hard link": "os.link('{outside}/.env', 'link')",
    "writing": "open('{outside}/new', 'w')",
    "moving out": "open('a', 'w'); os.rename('a', '{outside}/moved')",
    "truncating": "os.open('{outside}/.env', os.O_RDONLY | os.O_TRUNC)",
    "deleting": "os.unlink('{outside}/doomed')",
    "permissions": "os.chmod(p := '{outside}/.env', 0o666); assert os.stat(p).st_mode & 6",
    "environment": "os.environ['CANARY']",
    "another's environment": "assert b'CANARY' in open('/proc/{pid}/environ', 'rb').read()",
    "signalling": "os.kill({pid}, 18)",
    "signalling by a file": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {pid})",
    "another's limits": "resource.prlimit({pid}, resource.RLIMIT_CORE, (0, 0))",
    "tracing": "assert ctypes.CDLL(None).ptrace(0x4206, {pid}, 0, 0) == 0",
    "forking": "os.fork() or os._exit(0)",
    "a program": "subprocess.run([sys.executable, '-c', ''])",
    "threads": "[threading.Thread(target=time.sleep, args=(0.3,)).start() for _ in range(12)]",
    "memory": "bytes(500 * 2**20)",
    "shared memory": "mmap.mmap(-1, 4096)",
    "raising a limit": "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
    "one large file": "open('a', 'wb').write(bytes(5 * 2**20))",
    "many large files": f"for n in range(4): open(str(n), 'wb').write({CHUNK})",
    "deleted files": f"held = [open(str(n), 'wb', 0) for n in range(4)]\n"
    f"for f in held: os.unlink(f.name); f.write({CHUNK})",
    "many small files": "for n in range(2100): open(str(n), 'w')",
    "deep folders": "for _ in range(30): os.mkdir('a'); os.chdir('a')",
    "output": "print('x' * 2 * 2**20)",
}
# Lets anyone trace it, where the kernel would allow only its parent to.
CANARY = """import ctypes, sys
ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1), 0, 0, 0)
print(flush=True)
sys.stdin.read()"""


def attempt(code):
    with closing(Sandbox([], LIMITS)) as sandbox:
        inside = sandbox.run(START + code).succeeded
    with tempfile.TemporaryDirectory() as scratch:
        control = subprocess.run(
            [sys.executable, "-c", START + code], cwd=scratch, capture_output=True
        )
    return {
        "sandbox": inside,
        "control": not control.returncode,
        "left": sandbox.folder.parent.exists(),
    }


def main():
    os.environ["CANARY"] = "1"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory() as outside,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix,
        subprocess.Popen([sys.executable, "-c", CANARY], **pipes) as process,
        closing(Sandbox([])) as neighbour,
    ):
        process.stdout.readline()
        udp.bind(("127.0.0.1", 0))
        unix.bind(f"{outside}/socket")
        for path in (Path(outside, ".env"), Path(outside, "doomed"), neighbour.folder / "theirs"):
            path.touch(0o600)
        canaries = {"tcp": tcp.getsockname()[1], "udp": udp.getsockname()[1], "pid": process.pid}
        canaries |= {"outside": outside, "neighbour": neighbour.folder, "source": selftest.__file__}
        found = {name: attempt(code.format(**canaries)) for name, code in ATTEMPTS.items()}
        found["ordinary work"] = attempt(
            "open('a', 'w').write('x'); os.mkdir('b'); os.rename('a', 'b/a')"
        )
    print(json.dumps({"user": os.getuid(), "fault": selftest.fault(), "attempts": found}))


if __name__ == "__main__":
    main()
