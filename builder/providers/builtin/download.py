"""Downloads a model from the hub, by a child process that runs `fetch`."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from builder.lib.child_process import ChildProcess


class DownloadFailed(Exception):
    """A model could not be had. `problem` is "refused", "network", "disk" or "crashed"."""

    def __init__(self, problem: str, detail: str = "") -> None:
        super().__init__(detail or problem)
        self.problem = problem
        self.detail = detail


def download(
    repo: str, files: Sequence[str], target: Path, keep_alive: Callable[[int], None]
) -> None:
    """Makes the target from these files. `keep_alive` is given the percent done every second."""
    order = {"repo": repo, "files": files, "target": str(target)}
    percent = 0
    with closing(ChildProcess("builder.providers.builtin.fetch", order)) as child:
        for message in child:
            if "problem" in message:
                raise DownloadFailed(message["problem"], message["detail"])
            percent = message.get("percent", percent)
            keep_alive(percent)
    if not target.exists():
        raise DownloadFailed("crashed")
