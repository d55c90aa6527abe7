"""Finds the title and the units of a table, which stand above its first passage only."""

import re

from django.db.models import QuerySet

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
INTRODUCES = re.compile(
    r"(?i)[:：]$|^(?:table|表) ?\d|^.{2,30}表$"
    r"|^[^.]{0,40}\b(?:balance sheets?|statements? of)\b[^.]*$"
)
CONTINUED = re.compile(
    r"(?i)\bcont(?:inued|['’]d|d?\.)|[(（][续續]|[续續]上?[表页頁]|接[上下][页頁表]"
)
# What stands under a table at the foot of a page, whether or not the table goes on.
FOOT = re.compile(
    rf"{CONTINUED.pattern}|accompanying notes|^(?:[*†]|(?:notes?|source|注) ?[:：])"
    r"|^\W*(?:page )?\d{0,3}\W*$"
)
BRIEF_LINE_TOKENS = 24
BRIEF_LINES = 4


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


def opens_with_table(text: str) -> bool:
    """Whether a text starts with a table, or with no more than a few words above one."""
    return bool(_opening(text)[1])


def caption_of(passage: Passage) -> str:
    """What stands above the table that a passage opens with, as far as the passage lacks it."""
    lead, header = _opening(passage.text)
    if not header:
        return ""
    if lead and not _is_page_head(lead, passage):
        above = _earlier(passage).first()
        return _caption_in(above, passage, header="") if above else ""
    above, page_head = _passage_above(passage, header)
    caption = _caption_in(above, passage, header) if above else ""
    # A running head may be all the title that a table has, or the only line with its units.
    has_only_units = UNITS.search(page_head) and not UNITS.search(caption)
    if page_head != lead and (has_only_units or not caption):
        return f"{page_head}\n\n{caption}".strip()
    return caption


def brief(caption: str) -> str:
    """The last short lines of a caption, which are its title and its units."""
    lines = [line for line in caption.split("\n") if 0 < tokens(line) <= BRIEF_LINE_TOKENS]
    return "\n".join(lines[-BRIEF_LINES:])


def _opening(text: str) -> tuple[str, str]:
    """The few words above the table that a text starts with, and that table's header."""
    if header := opening_header(text):
        return "", header
    lead, bar, rest = text.partition("\n|")
    if not bar or tokens(lead) > CAPTION_TOKENS:
        return "", ""
    return lead.strip(), opening_header(f"|{rest}")


def _earlier(passage: Passage) -> QuerySet[Passage]:
    """The passages before this one, the nearest first."""
    first_id = max(passage.pk - passage.pk % SLOT_SIZE, passage.pk - MAX_TABLE_PASSAGES)
    return (
        Passage.objects.filter(pk__gte=first_id, pk__lt=passage.pk).defer("terms").order_by("-pk")
    )


def _is_page_head(lead: str, passage: Passage) -> bool:
    """Whether the words above a table only start its page, and so name no new table."""
    if not passage.page or _earlier(passage).filter(page=passage.page).exists():
        return False
    for paragraph in lead.split("\n\n"):
        is_units = "\n" not in paragraph and UNITS.match(paragraph.lstrip("(（"))
        if not (is_units or _is_continuation_mark(paragraph) or _is_running(paragraph, passage)):
            return False
    return True


def _is_continuation_mark(paragraph: str) -> bool:
    """Whether a paragraph says that a table goes on, and does not say which."""
    return bool(CONTINUED.search(paragraph)) and tokens(CONTINUED.sub("", paragraph)) <= 4


def _is_running(paragraph: str, passage: Passage) -> bool:
    """Whether a paragraph also starts the page before, or a page that opens with no table."""
    start = passage.pk - passage.pk % SLOT_SIZE
    alike = Passage.objects.filter(pk__range=(start, passage.pk - 1))
    alike = alike.filter(text__startswith=f"{paragraph}\n\n")
    if alike.filter(page=(passage.page or 0) - 1).exists():
        return True
    first = alike.order_by("pk").values_list("text", flat=True).first()
    return first is not None and not opens_with_table(first)


def _passage_above(passage: Passage, header: str) -> tuple[Passage | None, str]:
    """The nearest earlier passage that is more than rows under this header and pages' margins.

    With it comes the head of the earliest page that was passed on the way.
    """
    earlier = _earlier(passage)
    only_rows = earlier.filter(text__startswith=f"{header}\n").exclude(text__contains="\n\n")
    page_head = _opening(passage.text)[0]
    for above in earlier.exclude(pk__in=only_rows.order_by()).iterator(20):
        text = _without_foot(above)
        lead, its_header = _opening(text)
        is_rows = its_header == header and "\n\n" not in text.removeprefix(lead).strip()
        if text and not (is_rows and (not lead or _is_page_head(lead, above))):
            return above, page_head
        page_head = lead or page_head
    return None, page_head


def _without_foot(passage: Passage) -> str:
    """A passage's text, without the notes and the number with which it ends a page."""
    lines = passage.text.split("\n")
    while lines and not is_row(lines[-1]) and FOOT.search(lines[-1]):
        lines.pop()
    text = "\n".join(lines)
    next_on_page = Passage.objects.filter(pk=passage.pk + 1, page=passage.page)
    if text != passage.text and (not passage.page or next_on_page.exists()):
        return passage.text
    return text


def _caption_in(above: Passage, passage: Passage, header: str) -> str:
    """What a passage says above a later one's table. `header` is empty if that has a title."""
    near = Passage.objects.defer("terms").in_bulk([above.pk - 1, above.pk + 1])
    text = _without_foot(above)
    lines = text.split("\n")
    if header and closing_header(text) == header:
        while lines and is_row(lines[-1]):
            lines.pop()
    elif not _stands_over(above, near.get(above.pk + 1, passage), is_table_first=bool(header)):
        return ""
    before = near.get(above.pk - 1)
    if before and (before.page, before.heading) == (above.page, above.heading):
        lines = [*before.text.split("\n"), "", *lines]
    return _closing_prose(lines)


def _stands_over(above: Passage, first: Passage, is_table_first: bool) -> bool:
    """Whether the end of a passage is about the table in the next one."""
    if above.page != first.page:
        last_line = _without_foot(above).rpartition("\n")[2]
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
