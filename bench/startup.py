"""Times a second start of `serve` until /healthz answers, and reads its idle memory (Linux)."""

import re
import signal
import statistics
import time
from pathlib import Path
from urllib.request import urlopen

from tests.support.services import Product


def start(product: Product, idle_seconds: float) -> tuple[float, float]:
    began = time.monotonic()
    server, site = product.serve()
    product.await_health(site)
    ready = time.monotonic() - began
    urlopen(f"{site}/sign-in").close()
    time.sleep(idle_seconds)
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    server.stop(signal.SIGINT)
    return ready, int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024


if __name__ == "__main__":
    # No model is called.
    with Product("http://127.0.0.1:1") as product:
        start(product, 0)
        seconds, megabytes = zip(*(start(product, 10) for _ in range(3)), strict=True)
    print(f"ready after {statistics.median(seconds):.1f} s")
    print(f"idle at {statistics.median(megabytes):.0f} MB resident")
