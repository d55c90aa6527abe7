from collections.abc import Iterator

import chardet

from builder.knowledge.parts import File, Part
from builder.knowledge.problems import Unreadable

PART_SIZE = 200_000
# Right guesses at ten Chinese characters score 0.01; mixed or damaged text scores less.
LEAST_CONFIDENCE = 0.003


def read(file: File) -> Iterator[Part]:
    return parts(decode(file))


def parts(text: str) -> Iterator[Part]:
    start = 0
    while start < len(text):
        end = start + 2 * PART_SIZE
        if end < len(text):
            ends = (text.find(gap, start + PART_SIZE, end) for gap in ("\n\n", "\n", " "))
            end = next((at for at in ends if at >= 0), end)
        yield Part(text[start:end], done=min(end / len(text), 1))
        start = end


def decode(file: File) -> str:
    data = file.path.read_bytes()
    if not file.encoding:
        guess = chardet.detect(data, max_bytes=len(data) + 1, compat_names=False)
        if not guess["encoding"] or guess["confidence"] < LEAST_CONFIDENCE:
            raise Unreadable("encoding" if file.suffix or guess["encoding"] else "unsupported")
        file.encoding = guess["encoding"]
    text = data.decode(file.encoding, "replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")
