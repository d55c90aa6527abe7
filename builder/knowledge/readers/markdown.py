import re
from collections.abc import Iterator

from builder.knowledge.parts import DocumentPart, File
from builder.knowledge.readers.plain import decode

HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")


def read(file: File) -> Iterator[DocumentPart]:
    return sections(decode(file))


def sections(text: str) -> Iterator[DocumentPart]:
    """One part for each heading that has text under it, named by the headings above it."""
    trail: dict[int, str] = {}
    start = at = 0
    has_body, fence = False, ""
    for line in text.split("\n"):
        if not fence and (heading := HEADING.match(line)):
            if has_body:
                yield DocumentPart(
                    text[start:at], at / len(text), heading=" › ".join(trail.values())
                )
                start, has_body = at, False
            depth = len(heading[1])
            trail = {d: title for d, title in trail.items() if d < depth}
            trail[depth] = heading[2].rstrip("# \t")[:120]
        else:
            has_body = has_body or bool(line.strip())
            if (marks := FENCE.match(line)) and marks[1].startswith(fence):
                fence = "" if fence else marks[1]
        at += len(line) + 1
    yield DocumentPart(text[start:], heading=" › ".join(trail.values()))
