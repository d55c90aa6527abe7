from collections.abc import Iterator

import builder.lib.text
from builder.knowledge.parts import DocumentPart, File
from builder.knowledge.problems import UnreadableFile

PART_SIZE = 200_000


def read(file: File) -> Iterator[DocumentPart]:
    return parts(decode(file))


def parts(text: str) -> Iterator[DocumentPart]:
    start = 0
    while start < len(text):
        end = start + 2 * PART_SIZE
        if end < len(text):
            ends = (text.find(gap, start + PART_SIZE, end) for gap in ("\n\n", "\n", " "))
            end = next((at for at in ends if at >= 0), end)
        yield DocumentPart(text[start:end], done=min(end / len(text), 1))
        start = end


def decode(file: File) -> str:
    try:
        decoded, file.encoding = builder.lib.text.decode(file.path.read_bytes(), file.encoding)
    except ValueError:
        raise UnreadableFile("encoding" if file.suffix else "unsupported") from None
    return decoded
