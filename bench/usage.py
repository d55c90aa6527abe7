"""What a running process uses, from Linux's /proc."""

import os
import re
from pathlib import Path

from tests.support.processes import LoggedProcess

# Their places in /proc/PID/stat.
USER_TICKS = 13
SYSTEM_TICKS = 14


def cpu_seconds(process: LoggedProcess) -> float:
    fields = Path(f"/proc/{process.popen.pid}/stat").read_text().split()
    return (int(fields[USER_TICKS]) + int(fields[SYSTEM_TICKS])) / os.sysconf("SC_CLK_TCK")


def resident_megabytes(process: LoggedProcess) -> float:
    return _status(process, "VmRSS") / 1024


def peak_megabytes(process: LoggedProcess) -> float:
    return _status(process, "VmHWM") / 1024


def threads(process: LoggedProcess) -> int:
    return _status(process, "Threads")


def _status(process: LoggedProcess, name: str) -> int:
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(re.findall(rf"{name}:\s+(\d+)", status)[0])
