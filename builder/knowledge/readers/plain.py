from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from builder.knowledge.parts import Part
from builder.knowledge.problems import Unreadable

PART_SIZE = 200_000


def read(path: Path) -> Iterator[Part]:
    text = decode(path)
    start = 0
    while start < len(text):
        end = text.find("\n\n", start + PART_SIZE)
        end = len(text) if end < 0 else end
        yield Part(text[start:end], done=end / len(text))
        start = end + 2


def decode(path: Path) -> str:
    best = charset_normalizer.from_path(path).best()
    if best is None:
        raise Unreadable("damaged")
    return str(best).replace("\r\n", "\n").replace("\r", "\n")
