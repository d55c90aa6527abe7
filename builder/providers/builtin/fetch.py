"""A child process that downloads a model, and converts it where it is no GGUF file."""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import httpx2
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from tqdm import tqdm  # type: ignore[import-untyped]

from builder import child
from builder.providers.builtin.convert import convert

DOWNLOAD_SHARE = 85


def fetch(repo: str, files: list[str], target: Path, report: Callable[[int], None]) -> None:
    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"disable": True})
            self.reported_at = 0.0

        def update(self, n: float = 1) -> None:
            self.n += n
            # The small files come first, and are not worth a run of the bar.
            if name == files[-1] and self.total and time.monotonic() > self.reported_at + 0.2:
                self.reported_at = time.monotonic()
                report(int(DOWNLOAD_SHARE * min(self.n / self.total, 1)))

    folder = target.with_suffix(".download")
    for stale in folder.rglob("*.incomplete"):
        stale.unlink()
    for name in files:
        hf_hub_download(repo, name, local_dir=folder, token=False, tqdm_class=Progress)
    result = folder / files[-1]
    if result.suffix != ".gguf":
        result = folder / "converted.gguf"
        rest = 100 - DOWNLOAD_SHARE
        convert(folder, result, lambda done: report(DOWNLOAD_SHARE + int(rest * done)))
    result.replace(target)
    shutil.rmtree(folder)


def main() -> None:
    order, send = child.begin()
    try:
        if not (target := Path(order["target"])).exists():
            fetch(order["repo"], order["files"], target, lambda percent: send(percent=percent))
    except (HfHubHTTPError, LocalEntryNotFoundError, httpx2.HTTPError) as error:
        cause = error.__cause__ or error
        if response := getattr(cause, "response", None):
            send(problem="refused", detail=f"{response.status_code} {response.reason_phrase}")
        else:
            send(problem="network", detail=str(cause)[:300])
    except OSError as error:
        send(problem="disk" if error.errno else "network", detail=str(error)[:300])


if __name__ == "__main__":
    main()
