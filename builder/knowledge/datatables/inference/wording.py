"""Short lists and quotations for a table's notes."""

from collections.abc import Iterable
from itertools import islice

from builder.knowledge.spreadsheets import addresses

MAX_LISTED = 6
MAX_QUOTED_LENGTH = 60


def listed(names: Iterable[str]) -> str:
    """The first few of some names."""
    first = list(islice(names, MAX_LISTED + 1))
    if len(first) > MAX_LISTED:
        first[-1] = "…"
    return ", ".join(first)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quoted(text: str, length: int = MAX_QUOTED_LENGTH) -> str:
    return f'"{shortened(text, length)}"'


def examples(texts: Iterable[str]) -> str:
    """The first few different texts, in quotation marks."""
    return listed(map(quoted, dict.fromkeys(texts)))


def rows(numbers: Iterable[int]) -> str:
    """Rows by their numbers, as "row 4" or "rows 4, 7–9"."""
    numbers = list(numbers)
    noun = "row" if len(numbers) == 1 else "rows"
    return f"{noun} {listed(addresses.spans(numbers, str))}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
