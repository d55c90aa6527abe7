"""Reads Markdown, as a part for each section."""

import re
from collections.abc import Iterator

from builder.knowledge.parts import MAX_HEADING_LENGTH, DocumentPart, FileToRead, heading_path
from builder.knowledge.readers.plain import decode

HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")


def read(file: FileToRead) -> Iterator[DocumentPart]:
    return sections(decode(file))


def sections(text: str) -> Iterator[DocumentPart]:
    """One part for each heading that has text under it, named by the headings above it."""
    titles_by_depth: dict[int, str] = {}
    section_start = 0
    line_start = 0
    has_body = False
    open_fence = ""
    for line in text.split("\n"):
        if not open_fence and (heading := HEADING.match(line)):
            if has_body:
                yield DocumentPart(
                    text[section_start:line_start],
                    progress=line_start / len(text),
                    heading=heading_path(titles_by_depth.values()),
                )
                section_start = line_start
                has_body = False
            depth = len(heading[1])
            titles_by_depth = {d: title for d, title in titles_by_depth.items() if d < depth}
            titles_by_depth[depth] = heading[2].rstrip("# \t")[:MAX_HEADING_LENGTH]
        elif line.strip():
            has_body = True
            open_fence = _fence_after(line, open_fence)
        line_start += len(line) + 1
    yield DocumentPart(text[section_start:], heading=heading_path(titles_by_depth.values()))


def _fence_after(line: str, open_fence: str) -> str:
    """The fence of the code block that is open after this line, or an empty string."""
    fence = FENCE.match(line)
    if not fence:
        return open_fence
    if not open_fence:
        return fence[1]
    if fence[1].startswith(open_fence):
        return ""
    return open_fence
