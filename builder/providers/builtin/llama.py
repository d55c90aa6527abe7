"""A child process that serves one GGUF file on loopback, until its parent goes."""

import os
import threading
from pathlib import Path

from builder.lib import child_process

# Room to keep the prompts of other chats and GPTs, so that their starts are not read again.
PROMPT_CACHE_MEGABYTES = 512


def main() -> None:
    # Threads wait for each other at every token. By default they spin meanwhile, and then one
    # that has lost its core stalls them all. OpenMP reads this as it is loaded.
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    import xllamacpp

    orders, send = child_process.connect_to_parent()
    order = next(orders)
    weights = Path(order["path"])
    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.n_ctx = order["context_size"]
    params.n_predict = order["context_size"] // 4
    params.n_parallel = 1
    cores = os.cpu_count() or 1
    # Writing is bound by memory, so it gains little from a core's second thread. Reading does.
    params.cpuparams.n_threads = min(max(cores // 2, 2), cores, 8)
    params.cpuparams_batch.n_threads = min(cores, 16)
    params.cache_ram_mib = PROMPT_CACHE_MEGABYTES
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
