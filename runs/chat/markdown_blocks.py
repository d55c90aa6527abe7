"""Splits a growing answer into blocks that are sent once, and a tail that is drawn again."""

import re
from collections.abc import Iterator

FENCE = re.compile(r"\s*(`{3,}|~{3,})")
# After an empty line, these may still belong to the block before it.
CONTINUES = re.compile(r"[ \t]|[-*+][ \t]|\d+[.)]")


def settled_length(text: str) -> int:
    """How much of the text has no bearing on how the rest is drawn, and the reverse."""
    # The last line may still grow into a list item, once it is more than a few characters.
    *lines, last = text.split("\n")
    if len(last) > 10:
        lines.append(last)
    return max(starts(lines), default=0)


def starts(lines: list[str]) -> Iterator[int]:
    """Where each block that follows an empty line starts, counted in characters."""
    at = 0
    fence = ""
    after_blank = False
    for line in lines:
        # To Markdown, other kinds of space are text.
        is_blank = not line.strip(" \t\r")
        if after_blank and not fence and not is_blank and not CONTINUES.match(line):
            yield at
        marks = FENCE.match(line)
        if marks and marks[1].startswith(fence):
            fence = "" if fence else marks[1]
        after_blank = is_blank
        at += len(line) + 1
