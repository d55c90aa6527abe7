"""Splits a growing answer into blocks that are sent once, and a tail that is drawn again."""

import re

FENCE = re.compile(r"\s*(`{3,}|~{3,})")
# After an empty line, these may still belong to the block before it.
CONTINUES = re.compile(r"[ \t]|[-*+][ \t]|\d+[.)]")


def settled(text: str) -> int:
    """How much of the text has no bearing on how the rest is drawn, and the reverse."""
    end = at = 0
    fence, after_blank = "", False
    # The last line may still grow into a list item, once it is more than a few characters.
    *lines, last = text.split("\n")
    for line in [*lines, last] if len(last) > 10 else lines:
        if after_blank and not fence and line.strip() and not CONTINUES.match(line):
            end = at
        if (marks := FENCE.match(line)) and marks[1].startswith(fence):
            fence = "" if fence else marks[1]
        after_blank = not line.strip()
        at += len(line) + 1
    return end
