"""Times a second start of `serve` until /healthz answers, and reads its idle memory (Linux)."""

import os
import re
import socket
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

MANAGE = Path(__file__).parent.parent / "manage.py"


def start(data: str, idle_seconds: float) -> tuple[float, float]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    began = time.monotonic()
    command = [sys.executable, str(MANAGE), "serve", "--port", str(port)]
    environment = os.environ | {"GPTSMITH_DATA": data, "BROWSER": "true"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            while not answers(f"http://127.0.0.1:{port}/healthz"):
                if server.poll() is not None or time.monotonic() > began + 60:
                    sys.exit("The server did not start")
                time.sleep(0.02)
            ready = time.monotonic() - began
            answers(f"http://127.0.0.1:{port}/sign-in")
            time.sleep(idle_seconds)
            status = Path(f"/proc/{server.pid}/status").read_text()
        finally:
            server.terminate()
    return ready, int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024


def answers(url: str) -> bool:
    with suppress(OSError), urlopen(url):
        return True
    return False


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        start(folder, 0)
        seconds, megabytes = zip(*(start(folder, 10) for _ in range(3)), strict=True)
    print(f"ready after {statistics.median(seconds):.1f} s")
    print(f"idle at {statistics.median(megabytes):.0f} MB resident")
