"""Names for tools that every model server accepts."""

import re
from collections.abc import Collection

MAX_WIRE_LENGTH = 64
# Room for "_" and a number.
SUFFIX_LENGTH = 6


def wire_name(name: str, taken: Collection[str]) -> str:
    """A name that every model server accepts, and that is not taken."""
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        name = re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_")
    if not re.match("[A-Za-z_]", name):
        name = f"function_{name}".rstrip("_")
    return unique(name, taken)


def unique(stem: str, taken: Collection[str]) -> str:
    """The stem, cut to length, with a number after it if it is taken."""
    candidate = stem[:MAX_WIRE_LENGTH]
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{stem[: MAX_WIRE_LENGTH - SUFFIX_LENGTH]}_{number}"
    return candidate
