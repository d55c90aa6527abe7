"""Cuts a text into passages at the strongest boundaries that it has."""

import re
from collections.abc import Iterator

from builder.lib.text import tokens

PASSAGE_TOKENS = 320

# The strongest first: after a paragraph, a sentence, a line or a JSON object, and a word.
BOUNDARIES = [
    re.compile(r"(?<=\n\n)"),
    re.compile(r"(?<=[。！？；])(?![”’」』）])|(?<=[.!?]\s)"),
    re.compile(r"(?<=\n)|(?<=\},)"),
    re.compile(r"(?<=[\s，、,])"),
]


def split(text: str, size: int = PASSAGE_TOKENS) -> Iterator[str]:
    """Passages of at most `size` tokens, which between them hold every word once, in order."""
    pieces: list[str] = []
    used = 0
    for piece in _pieces(text, size, level=0):
        cost = tokens(piece)
        if used + cost > size:
            if passage := "".join(pieces).strip():
                yield passage
            pieces = []
            used = 0
        pieces.append(piece)
        used += cost
    if passage := "".join(pieces).strip():
        yield passage


def sentences(text: str, size: int) -> Iterator[str]:
    """The text's sentences, with the spaces after them. One of over `size` tokens is cut up."""
    for paragraph in BOUNDARIES[0].split(text):
        for sentence in filter(None, BOUNDARIES[1].split(paragraph)):
            yield from _pieces(sentence, size, level=2)


def _pieces(text: str, size: int, level: int) -> Iterator[str]:
    """The text in pieces that fit, cut at `BOUNDARIES[level]`, and at weaker ones if need be."""
    if tokens(text) <= size:
        yield text
    elif level == len(BOUNDARIES):
        for start in range(0, len(text), size):
            yield text[start : start + size]
    else:
        for piece in BOUNDARIES[level].split(text):
            yield from _pieces(piece, size, level + 1)
