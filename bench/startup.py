"""Times a second start of `serve` until /healthz answers, and reads its idle memory (Linux)."""

import signal
import statistics
import time
from dataclasses import dataclass
from urllib.request import urlopen

from bench import usage
from tests.support.launcher import Launcher

ROUNDS = 3
IDLE_SECONDS = 10


@dataclass
class Startup:
    seconds: float
    megabytes: float


def measure(product: Launcher, idle_seconds: float) -> Startup:
    began = time.monotonic()
    server = product.launch_server()
    server.await_health()
    seconds = time.monotonic() - began
    urlopen(f"{server.url}/sign-in").close()
    time.sleep(idle_seconds)
    megabytes = usage.resident_megabytes(server.process)
    server.process.stop(signal.SIGINT)
    return Startup(seconds, megabytes)


def main() -> None:
    # No model is called.
    with Launcher().use_model("http://127.0.0.1:1/v1", "stand-in") as product:
        # The first start makes the database.
        measure(product, idle_seconds=0)
        startups = [measure(product, IDLE_SECONDS) for _ in range(ROUNDS)]
    print(f"ready after {statistics.median(s.seconds for s in startups):.1f} s")
    print(f"idle at {statistics.median(s.megabytes for s in startups):.0f} MB resident")


if __name__ == "__main__":
    main()
