"""How many answers may be waited for at once: by one asker, from one address, and in all.

Each holds files of this process open, and a process that runs out of them serves nobody. So the
counts are each process's own.
"""

import ipaddress
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal

from django.conf import settings

if sys.platform != "win32":
    import resource

LimitName = Literal["asker", "address", "process"]

MAX_OPEN = 3000
# The second is the most that macOS gives.
FILES_WANTED = (65_536, 10_240)
# For the database, the sandboxes and requests that do not wait.
SPARE_FILES = 200
# What one address may take of a process that has few files.
ADDRESS_SHARE = 0.75


@dataclass
class Quota:
    """The limits for pages, or for the API. They count apart, so a program locks no office out."""

    name: str
    per_asker: int
    per_address: int


PAGES = Quota("pages", per_asker=30, per_address=800)
API = Quota("api", per_asker=1000, per_address=1500)


class CapacityExceeded(Exception):
    """As many answers are being waited for as one of the limits allows."""

    def __init__(self, limit: LimitName, maximum: int) -> None:
        self.limit = limit
        self.maximum = maximum


@dataclass
class Slot:
    """One request's address, and the counts that it has added itself to."""

    address: str = ""
    counted_in: list[str] = field(default_factory=list)
    has_ended: bool = False


_lock = threading.Lock()
_open = Counter[str]()
_slot = ContextVar[Slot | None]("slot", default=None)


@contextmanager
def serving(address: str) -> Iterator[None]:
    """Wraps one request, and gives back the slot that it took, however it ends."""
    slot = Slot(address)
    before = _slot.set(slot)
    try:
        yield
    finally:
        _slot.reset(before)
        with _lock:
            slot.has_ended = True
            for name in slot.counted_in:
                _open[name] -= 1
                if not _open[name]:
                    del _open[name]


def take(quota: Quota, asker: str) -> None:
    """Holds a slot for the request that is being served, or raises CapacityExceeded."""
    slot = _slot.get() or Slot(has_ended=True)
    in_all = _max_open()
    per_address = min(quota.per_address, int(in_all * ADDRESS_SHARE))
    limits: list[tuple[LimitName, str, int]] = [
        ("asker", f"{quota.name} {asker}", quota.per_asker),
        ("address", f"{quota.name} from {_network(slot.address)}", per_address),
        ("process", "process", in_all),
    ]
    with _lock:
        if slot.counted_in:
            return
        for limit, name, maximum in limits:
            if _open[name] >= maximum:
                raise CapacityExceeded(limit, maximum)
        # A view's thread can outlive its request, and then nobody would give the slot back.
        if not slot.has_ended:
            slot.counted_in = [name for _, name, _ in limits]
            _open.update(slot.counted_in)


def open_count() -> int:
    """How many answers this process has open."""
    return _open["process"]


def raise_file_limit() -> None:
    """Raises this process's limit on open files, which usually starts at 1,024."""
    if sys.platform == "win32":
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in FILES_WANTED:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if soft == resource.RLIM_INFINITY or soft >= allowed:
            return
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
            return


def _max_open() -> int:
    if sys.platform == "win32":
        return MAX_OPEN
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if files == resource.RLIM_INFINITY:
        return MAX_OPEN
    # An answer has a connection to its asker, one to its model, and one to Redis if that is used.
    files_per_answer = 3 if settings.REDIS_URL else 2
    return min(MAX_OPEN, max(files - SPARE_FILES, files // 2) // files_per_answer)


def _network(address: str) -> str:
    """The address, or for IPv6 its /64, all of which one machine can use."""
    with suppress(ValueError):
        if ":" in address and not ipaddress.IPv6Address(address).ipv4_mapped:
            return str(ipaddress.IPv6Network((address, 64), strict=False))
    return address
