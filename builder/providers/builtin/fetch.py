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

# How much of the progress bar is the download's, where a conversion follows it.
DOWNLOAD_PERCENT = 85
REPORT_SECONDS = 0.2
MAX_DETAIL_CHARACTERS = 300


def fetch(repo: str, files: list[str], target: Path, report: Callable[[int], None]) -> None:
    """Downloads the files, of which the last is the large one, and reports the percent done."""
    *small_files, large_file = files
    wants_gguf = target.suffix == ".gguf"
    must_convert = wants_gguf and not large_file.endswith(".gguf")
    download_percent = DOWNLOAD_PERCENT if must_convert else 100

    def report_download(fraction: float) -> None:
        report(int(download_percent * fraction))

    def report_conversion(fraction: float) -> None:
        report(download_percent + int((100 - download_percent) * fraction))

    folder = target.with_name(f"{target.name}.download")
    for stale in folder.rglob("*.incomplete"):
        stale.unlink()
    for name in small_files:
        # These are not worth a run of the bar.
        _download(repo, name, folder, lambda fraction: None)
    _download(repo, large_file, folder, report_download)
    if must_convert:
        result = folder / "converted.gguf"
        convert(folder, result, report_conversion)
    elif wants_gguf:
        result = folder / large_file
    else:
        result = folder
    result.replace(target)
    shutil.rmtree(folder, ignore_errors=True)


def _download(repo: str, name: str, folder: Path, report: Callable[[float], None]) -> None:
    """Downloads one file. The hub's client tells its progress only to a tqdm class."""

    class ReportingBar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"disable": True})
            self.reported_at = 0.0

        def update(self, n: float = 1) -> None:
            self.n += n
            if self.total and time.monotonic() > self.reported_at + REPORT_SECONDS:
                self.reported_at = time.monotonic()
                report(min(self.n / self.total, 1))

    hf_hub_download(repo, name, local_dir=folder, token=False, tqdm_class=ReportingBar)


def main() -> None:
    orders, send = child_process.connect_to_parent()
    order = next(orders)
    try:
        target = Path(order["target"])
        # All of a user's data folders share their models.
        with FileLock(f"{target}.lock"):
            if not target.exists():
                fetch(order["repo"], order["files"], target, lambda percent: send(percent=percent))
    except (HfHubHTTPError, LocalEntryNotFoundError, httpx2.HTTPError) as error:
        cause = error.__cause__ or error
        response = getattr(cause, "response", None)
        if response:
            send(problem="refused", detail=f"{response.status_code} {response.reason_phrase}")
        else:
            send(problem="network", detail=str(cause)[:MAX_DETAIL_CHARACTERS])
    except OSError as error:
        problem = "disk" if error.errno else "network"
        send(problem=problem, detail=str(error)[:MAX_DETAIL_CHARACTERS])


if __name__ == "__main__":
    main()
