"""Checks that the pinned dependencies install from wheels alone, on every supported machine.

They are resolved once, for all machines, to a lock file that lists each package's wheels. Then
uv plans each machine's installation from that file, and downloads nothing.
"""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from gptsmith import machine  # noqa: E402

PYTHONS = [f"3.{minor}" for minor in range(machine.OLDEST_PYTHON, machine.NEWEST_PYTHON + 1)]
PLATFORMS = [
    f"x86_64-manylinux_2_{machine.OLDEST_GLIBC}",
    f"aarch64-manylinux_2_{machine.OLDEST_GLIBC}",
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-msvc",
]
# With pyproject.toml beside them, pins that no longer meet its bounds fail too.
FILES = ["pyproject.toml", "requirements.txt", "requirements-dev.txt"]


def uv_pip(*arguments: str | Path) -> str:
    """Runs `uv pip`, and gives its error if it fails."""
    command = [find_uv_bin(), "pip", *arguments, "--quiet", "--python", sys.executable]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{machine.OLDEST_MACOS}.0"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    if done.returncode:
        return done.stderr or f"uv exited with {done.returncode}."
    return ""


def main(folder: Path) -> None:
    lock = folder / "pylock.toml"
    files = sys.argv[1:] or FILES
    error = uv_pip("compile", *files, "--universal", "--python-version", PYTHONS[0], "-o", lock)
    if error:
        sys.exit(error)
    plan = ["install", "--dry-run", "--offline", "--only-binary", ":all:", "-r", str(lock)]
    plan += ["--target", str(folder / "empty")]
    targets = list(product(PLATFORMS, PYTHONS))
    failures = 0
    for platform, python in targets:
        error = uv_pip(*plan, "--python-platform", platform, "--python-version", python)
        if error:
            print(f"Python {python} on {platform}: {error}")
            failures += 1
    print(f"{len(targets) - failures} of {len(targets)} machines need only wheels.")
    sys.exit(bool(failures))


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
