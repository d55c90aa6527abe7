"""Starts a built-in model on first use, and again if it has died."""

import asyncio
import secrets
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from django.utils.translation import gettext as _

from builder.lib.child_process import ChildProcess
from builder.providers.apis.base import ModelServerAddress
from builder.providers.errors import ModelError

LOAD_SECONDS = 300


@dataclass(frozen=True)
class Weights:
    """A GGUF file, and the context size to load it with."""

    path: Path
    context_size: int


@dataclass(frozen=True)
class RunningServer:
    """The child process that serves one built-in model."""

    weights: Weights
    child: ChildProcess
    address: ModelServerAddress

    def serves(self, weights: Weights) -> bool:
        return self.weights == weights and self.child.process.poll() is None


_lock = threading.Lock()
_running: dict[Path, RunningServer] = {}
# By a model's file, what a call holds while the model works for it.
turns: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)


def is_loaded(weights: Weights) -> bool:
    running = _running.get(weights.path)
    return bool(running and running.serves(weights))


def address(weights: Weights) -> ModelServerAddress:
    """The address of the server for these weights. It blocks while the server starts."""
    with _lock:
        if not is_loaded(weights):
            stop(weights.path)
            _running[weights.path] = _start(weights)
        return _running[weights.path].address


def stop(path: Path) -> None:
    running = _running.pop(path, None)
    if running:
        running.child.close()


def _start(weights: Weights) -> RunningServer:
    if not weights.path.is_file():
        message = _("The model's file is gone: %(path)s. Remove the model and add it again.")
        raise ModelError(message % {"path": weights.path})
    key = secrets.token_urlsafe(24)
    order = {"path": str(weights.path), "context_size": weights.context_size, "key": key}
    child = ChildProcess("builder.providers.builtin.llama", order)
    deadline = time.monotonic() + LOAD_SECONDS
    for reply in child:
        if reply:
            return RunningServer(weights, child, ModelServerAddress(reply["address"] + "/v1", key))
        if time.monotonic() > deadline:
            break
    child.close()
    raise ModelError(
        _(
            "The built-in model could not be loaded: its file is damaged or of an unknown kind, "
            "or there is too little memory. The server's log has the details."
        )
    )
