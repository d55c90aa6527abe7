"""A child process that serves one GGUF file on loopback, until its parent goes."""

import os
import threading
from pathlib import Path

import xllamacpp

from builder.lib import child_process


def main() -> None:
    orders, send = child_process.connect_to_parent()
    order = next(orders)
    weights = Path(order["path"])
    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.n_ctx = order["context_size"]
    params.n_predict = order["context_size"] // 4
    params.n_parallel = 1
    # Its threads wait for each other at every token, so one that loses its core stalls them all.
    threads = max(1, min((os.cpu_count() or 1) // 2, 8))
    params.cpuparams.n_threads = threads
    # Reading a prompt has far fewer such waits, so it can have every core.
    params.cpuparams_batch.n_threads = min(os.cpu_count() or 1, 16)
    params.cache_ram_mib = 0
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [order["key"]]
    params.ui = False
    params.verbosity = 1
    if weights.stem == "SmolLM2-1.7B":
        params.chat_template = Path(__file__).with_name("smollm2.jinja").read_text()
        params.sampling.temp = 0.2
    server = xllamacpp.Server(params)
    send(address=server.listening_address)
    threading.Event().wait()


if __name__ == "__main__":
    main()
