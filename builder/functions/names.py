import re
from collections.abc import Collection


def wire_name(name: str, taken: Collection[str]) -> str:
    """A name that every model server accepts, and that is not taken."""
    stem = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _ascii(name)
    return unique(stem if re.match("[A-Za-z_]", stem) else f"function_{stem}".rstrip("_"), taken)


def unique(stem: str, taken: Collection[str]) -> str:
    candidate, number = stem[:64], 1
    while candidate in taken:
        number += 1
        candidate = f"{stem[:58]}_{number}"
    return candidate


def _ascii(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_")
