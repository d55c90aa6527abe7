"""Runs the reader of knowledge files in the test's own process, for `make test-fast`.

It is the real reader with the real messages, but with no limit on its memory or time. `make test`
runs the same tests with the reader in its child process.
"""

import json
import threading
from contextlib import ExitStack
from importlib import import_module
from unittest.mock import Mock, patch

# What the reader does to the process that it is in.
PROCESS_CHANGES = ("builder.lib.child_process.limit_memory", "sys.setrecursionlimit", "os.nice")
_one_at_a_time = threading.Lock()


class InlineReader:
    """Stands in for the ChildProcess that `ingest` starts, and reads one file."""

    def __init__(self, module, order):
        self._lines = []
        # It looks as if it had exited, so it is never given another file.
        self.process = Mock(**{"poll.return_value": 0})
        main = import_module(module).main
        with _one_at_a_time, ExitStack() as patches:
            for name in PROCESS_CHANGES:
                patches.enter_context(patch(name, lambda value: None))
            with patch(
                "builder.lib.child_process.connect_to_parent", lambda: ([order], self._send)
            ):
                main()

    def _send(self, **message):
        self._lines.append(json.dumps(message))

    def __iter__(self):
        return map(json.loads, self._lines)

    def close(self):
        pass
