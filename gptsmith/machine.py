"""Tells whether every dependency has a wheel for this machine, before pip tries to build one.

`make` and the wheel's build run it before anything is installed, on whatever Python they are
given. So it imports nothing of ours, and must run on Python 3.6.
"""

import os
import platform
import sys
import sysconfig
from typing import NamedTuple

OLDEST_PYTHON = 11
NEWEST_PYTHON = 15
OLDEST_GLIBC = 28
OLDEST_MACOS = 14
# macOS 14 is Darwin 23. To a Python built with an old SDK, macOS calls itself 10.16.
OLDEST_DARWIN = 23
PROCESSORS = {"Linux": ["x86_64", "aarch64"], "Darwin": ["x86_64", "arm64"], "Windows": ["amd64"]}
OVERRIDE = "GPTSMITH_ANY_MACHINE"

SUPPORTED = f"""\
It needs 64-bit CPython 3.{OLDEST_PYTHON} to 3.{NEWEST_PYTHON}, not free-threaded, on one of these:
  Linux with glibc 2.{OLDEST_GLIBC} or newer, on x86-64 or ARM64
  macOS {OLDEST_MACOS} or newer, on Apple silicon or Intel
  Windows on x86-64
To name another Python: make run PYTHON=python3.13
To try anyway, which may need C, C++ and Rust compilers, set {OVERRIDE}=1."""


class Machine(NamedTuple):
    """What decides which wheels fit."""

    python: "tuple[int, ...]"
    # "CPython" for the usual build.
    build: str
    system: str
    processor: str
    # Of glibc on Linux, where it is empty for another C library, and of Darwin on macOS.
    version: "tuple[int, ...]"


def current() -> Machine:
    build = platform.python_implementation()
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        build = f"free-threaded {build}"
    if sys.maxsize < 2**32:
        build = f"32-bit {build}"
    system = platform.system()
    processor = platform.machine()
    version = ""
    if system == "Windows":
        # What counts is Python's own processor: Windows on ARM also runs the one for x86-64.
        processor = sysconfig.get_platform().replace("win-", "")
    elif system == "Darwin":
        version = platform.release()
    elif platform.libc_ver()[0] == "glibc":
        version = platform.libc_ver()[1]
    numbers = tuple(int(part) for part in version.split(".") if part.isdigit())
    return Machine(sys.version_info[:2], build, system, processor, numbers)


def unsupported_part(machine: Machine) -> str:
    """What is not supported about a machine, or nothing."""
    if not (3, OLDEST_PYTHON) <= machine.python <= (3, NEWEST_PYTHON):
        return f"Python {machine.python[0]}.{machine.python[1]}"
    if machine.build != "CPython":
        return machine.build
    if machine.processor not in PROCESSORS.get(machine.system, []):
        return f"{machine.system} on {machine.processor}"
    if machine.system == "Linux" and machine.version < (2, OLDEST_GLIBC):
        return f"Linux without glibc 2.{OLDEST_GLIBC} or newer"
    if machine.system == "Darwin" and machine.version < (OLDEST_DARWIN,):
        return f"macOS before {OLDEST_MACOS}"
    return ""


def check() -> None:
    """Exits with the reason, unless this machine is supported."""
    part = unsupported_part(current())
    if part and not os.environ.get(OVERRIDE):
        sys.exit(f"GPTsmith does not support {part}.\n{SUPPORTED}")


if __name__ == "__main__":
    check()
