"""A child process that downloads a model: as a folder, or as a GGUF file, converted if need be."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx2
from filelock import FileLock
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from tqdm import tqdm  # type: ignore[import-untyped]

from builder.lib import child_process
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
                report(int(share * min(self.n / self.total, 1)))

    converts = target.suffix == ".gguf" and not files[-1].endswith(".gguf")
    share = DOWNLOAD_SHARE if converts else 100
    folder = target.with_name(f"{target.name}.download")
    for stale in folder.rglob("*.incomplete"):
        stale.unlink()
    for name in files:
        hf_hub_download(repo, name, local_dir=folder, token=False, tqdm_class=Progress)
    result = folder / files[-1] if target.suffix == ".gguf" else folder
    if converts:
        result = folder / "converted.gguf"
        convert(folder, result, lambda done: report(share + int((100 - share) * done)))
    result.replace(target)
    shutil.rmtree(folder, ignore_errors=True)


def main() -> None:
    orders, send = child_process.begin()
    order = next(orders)
    try:
        target = Path(order["target"])
        # All of a user's data folders share their models.
        with FileLock(f"{target}.lock"):
            if not target.exists():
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
