"""What of this machine a sandbox may read: the Python installation, and of ours only a font."""

import os
import site
import sys
import sysconfig
import zoneinfo
from collections.abc import Iterable
from pathlib import Path

from builder.sandbox.inside.figures import CHINESE_FONT

ROOT = Path(__file__).resolve().parents[2]
# Installed from a wheel, these lie among the libraries.
OWN_PACKAGES = [ROOT / name for name in ("builder", "runs", "gptsmith")]
SYSTEM_PATHS = "/lib /lib64 /usr/lib /usr/lib64 /etc/ld.so.cache /dev/urandom"
# Where the C library and dateutil look for time zones, whatever Python's own path for them is.
SYSTEM_TIME_ZONES = "/etc/localtime /etc/zoneinfo /usr/share/zoneinfo /usr/share/lib/zoneinfo"


def import_path() -> list[str]:
    """The sandbox's `sys.path`: the standard library and the installed packages."""
    site_folders = {*site.getsitepackages(), site.getusersitepackages()}
    paths = [sysconfig.get_path("stdlib")]
    paths += [path for path in sys.path if path.endswith("lib-dynload")]
    paths += [path for path in sys.path if path in site_folders]
    return [path for path in paths if Path(path).is_dir()]


def rules(private: Iterable[Path]) -> dict[str, list[str]]:
    """The paths in a sandbox's setup: what it may read, what it may list, and its `sys.path`.

    Landlock can only allow, so a folder with something private in it is allowed piece by piece.
    """
    hidden = [path.resolve() for path in [*OWN_PACKAGES, *private]]
    if str(ROOT) not in map(os.path.realpath, import_path()):
        hidden.append(ROOT)
    readable = [str(CHINESE_FONT)]

    def allow(path: Path) -> None:
        if path in hidden or not path.exists():
            return
        if not any(secret.is_relative_to(path) for secret in hidden):
            readable.append(str(path))
            return
        for child in path.iterdir():
            if not child.is_symlink():
                allow(child)

    libraries = [*import_path(), f"{sys.base_prefix}/lib", *SYSTEM_PATHS.split()]
    # Some Pythons, such as conda's, bring their own.
    time_zones = [*zoneinfo.TZPATH, *SYSTEM_TIME_ZONES.split()]
    for name in {*libraries, *time_zones}:
        allow(Path(name).resolve())
    return {"readable": readable, "listable": import_path(), "path": import_path()}
