"""The kinds of file that can be read, and the limits on them."""

from pathlib import PurePath

from builder.knowledge.problems import Unreadable

MAX_BYTES = 200 * 2**20
MAX_PAGES = 10_000
MAX_MINUTES = 30
MAX_GIGABYTES = 4

# A file's ending, and its module in `readers`.
READERS = {
    ".pdf": "pdf",
    ".txt": "plain",
    ".text": "plain",
    ".md": "markdown",
    ".markdown": "markdown",
}


def check(name: str, size: int) -> str:
    """The ending of a file that is worth trying to read."""
    suffix = PurePath(name).suffix.lower()
    if suffix not in READERS:
        raise Unreadable("unsupported")
    if size > MAX_BYTES:
        raise Unreadable("too_large", MAX_BYTES // 2**20)
    if not size:
        raise Unreadable("empty")
    return suffix
