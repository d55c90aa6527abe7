"""Finds the title and the units of a table, which stand above its first passage only."""

import re

from builder.knowledge.models import SLOT_SIZE, Passage
from builder.knowledge.split import sentences
from builder.knowledge.tables import CAPTION_TOKENS
from builder.knowledge.text_blocks import is_row
from builder.lib.text import tokens

MAX_CAPTION_TOKENS = 110
# How many passages of one table are looked through for its start.
MAX_TABLE_PASSAGES = 2000
UNITS = re.compile(
    r"(?i)\b(?:in|of) (?:[$€£¥] ?|[a-z]{3} )?(?:thousands|[mb]illions|lakhs|crores)\b"
    r"|[$€£¥]['’]?000s?\b|[单單]位 ?[:：为為]|[(（](?:人民[币幣])?[千万萬亿億百]+元[)）]"
)
# How a page ends if the table that it introduces is on the next.
INTRODUCES = re.compile(r"(?i)[:：]$|^(?:table|表) ?\d")


def opening_header(text: str) -> str:
    """The header of the table that a text starts with, if it starts with one."""
    first_line = text.partition("\n")[0]
    return first_line if is_row(first_line) else ""


def closing_header(text: str) -> str:
    """The header of the table that a text ends with, if it ends with one."""
    header = ""
    for line in reversed(text.split("\n")):
        if not is_row(line):
            break
        header = line
    return header


def caption_of(passage: Passage) -> str:
    """What stands above the table that a passage opens with, as far as the passage lacks it."""
    lead, bar, _rest = passage.text.partition("\n|")
    header = opening_header(passage.text)
    if not header and not (bar and tokens(lead) <= CAPTION_TOKENS):
        return ""
    above = _passage_above(passage, header)
    if not above:
        return ""
    near = Passage.objects.defer("terms").in_bulk([above.pk - 1, above.pk + 1])
    has_first_rows = bool(header) and closing_header(above.text) == header
    lines = above.text.split("\n")
    if has_first_rows:
        while lines and is_row(lines[-1]):
            lines.pop()
    elif not _stands_over(above, near.get(above.pk + 1, passage), is_table_first=bool(header)):
        return ""
    before = near.get(above.pk - 1)
    if before and (before.page, before.heading) == (above.page, above.heading):
        lines = [*before.text.split("\n"), "", *lines]
    return _closing_prose(lines)


def _passage_above(passage: Passage, header: str) -> Passage | None:
    """The nearest earlier passage that is more than rows under this header."""
    first_id = max(passage.pk - passage.pk % SLOT_SIZE, passage.pk - MAX_TABLE_PASSAGES)
    earlier = Passage.objects.filter(pk__gte=first_id, pk__lt=passage.pk).defer("terms")
    if header:
        only_rows = earlier.filter(text__startswith=f"{header}\n").exclude(text__contains="\n\n")
        earlier = earlier.exclude(pk__in=only_rows)
    return earlier.order_by("-pk").first()


def _stands_over(above: Passage, first: Passage, is_table_first: bool) -> bool:
    """Whether the end of a passage is about the table in the next one."""
    if above.page != first.page:
        last_line = above.text.rpartition("\n")[2]
        return is_table_first and bool(INTRODUCES.search(last_line) or UNITS.search(last_line))
    if first.rows:
        # A sheet's table has its title as one more heading.
        return first.heading.startswith(above.heading)
    return first.heading == above.heading


def _closing_prose(lines: list[str]) -> str:
    """The last sentences after any table, and before them the nearest one that gives units."""
    start = len(lines)
    while start and not is_row(lines[start - 1]):
        start -= 1
    pieces = list(sentences("\n".join(lines[start:]).strip(), MAX_CAPTION_TOKENS // 2))
    caption = ""
    while pieces and tokens(pieces[-1] + caption) <= MAX_CAPTION_TOKENS * 3 // 4:
        caption = pieces.pop() + caption
    caption = caption.strip()
    if UNITS.search(caption):
        return caption
    for piece in reversed(pieces):
        for line in reversed(piece.split("\n")):
            if UNITS.search(line):
                return f"{line.strip()}\n\n{caption}"
    return caption
