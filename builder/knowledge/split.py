"""Cuts a text into passages at the strongest boundaries that it has."""

import re
from collections.abc import Iterator

from builder.lib.text import tokens

PASSAGE_TOKENS = 320

BOUNDARIES = [
    re.compile(r"(?<=\n\n)"),
    re.compile(r"(?<=[。！？；])(?![”’」』）])|(?<=[.!?]\s)"),
    re.compile(r"(?<=\n)|(?<=\},)"),
    re.compile(r"(?<=[\s，、,])"),
]


def split(text: str, size: int = PASSAGE_TOKENS) -> Iterator[str]:
    """Passages of at most `size` tokens, which between them hold every word once, in order."""
    passage: list[str] = []
    used = 0
    for piece in _pieces(text, size, 0):
        cost = tokens(piece)
        if used + cost > size:
            yield from filter(None, ["".join(passage).strip()])
            passage, used = [], 0
        passage.append(piece)
        used += cost
    yield from filter(None, ["".join(passage).strip()])


def _pieces(text: str, size: int, level: int) -> Iterator[str]:
    if tokens(text) <= size:
        yield text
    elif level == len(BOUNDARIES):
        yield from (text[at : at + size] for at in range(0, len(text), size))
    else:
        for piece in BOUNDARIES[level].split(text):
            yield from _pieces(piece, size, level + 1)
