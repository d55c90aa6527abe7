"""A file's title, which says what a passage far below it is about where the name does not."""

import re
from collections.abc import Iterable
from itertools import pairwise

from builder.knowledge import identity
from builder.knowledge.models import Document, Passage
from builder.knowledge.search_terms import terms
from builder.lib.text import tokens, truncate_to_tokens

SEPARATOR = " › "
MAX_TITLE_TOKENS = 40
BRIEF_TOKENS = 20
# No excerpt cuts a passage this short, so a first one always shows its own title.
MAX_UNCUT_TOKENS = 60
# How far down a first passage a title is looked for.
MAX_COVER_LINES = 12
PROSE = re.compile(r"[.,;:!?：！？]$|[。，；{}=]|[a-z]{3}[.!?] |^[^\w《“\"]|^[a-z][^A-Z]*$")
ABBREVIATION = re.compile(r"(?i)\b(?:inc|ltd|co|corp|plc)\.")
# What stands above a title: a date, a number, a stamp, a letter's head or that of a filing.
PREAMBLE = re.compile(
    r"(?i)[\W\d_年月日第页]*|page \d.*|(?:table of )?contents|目\s*录|confidential|draft|arxiv:.*"
    r"|(?:\d+ )?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? [\d, ]+"
    r"|(?:from|to|cc|date):.*|united states|.*securities and exchange commission|washington, d.*"
)


def first_passages(documents: Iterable[Document]) -> dict[str, Passage]:
    """By their ids, the first passage of each of these documents that has one."""
    ids = {each.pk: each.content.first_passage for each in documents}
    found = Passage.objects.defer("terms", "boxes").in_bulk(set(ids.values()))
    return {pk: found[first] for pk, first in ids.items() if first in found}


def title_in(first: Passage) -> str:
    """The title that a file starts with, unless it is a heading, which passages have already."""
    if first.rows:
        return ""
    lines = [line.strip() for line in first.text.split("\n")[:MAX_COVER_LINES]]
    title: list[str] = []
    for line, following in pairwise([*lines, ""]):
        is_preamble = bool(PREAMBLE.fullmatch(line))
        if is_preamble and not title:
            continue
        is_wrapped = following[:1].islower() and (bool(title) or len(line) > 50)
        is_long = len(title) == 2 or tokens(" ".join([*title, line])) > MAX_TITLE_TOKENS
        if is_preamble or is_wrapped or is_long or not _is_title(line):
            break
        title.append(line)
    return " ".join(title)


def cover(first: Passage) -> str:
    """All that may say what a file is about: its top heading, and the titles at its start."""
    lines = [] if first.rows else first.text.split("\n")[:MAX_COVER_LINES]
    return "\n".join([first.heading.partition(SEPARATOR)[0], *filter(_is_title, lines)])


def trails(found: Iterable[tuple[Document, Passage]]) -> list[str]:
    """The headings above each passage, from its file's title down."""
    found = list(found)
    firsts = first_passages(document for document, _passage in found)
    return [_trail(document, passage, firsts.get(document.pk)) for document, passage in found]


def brief(trail: str) -> str:
    """The top of a trail and its end, in few words."""
    top, *below = trail.split(SEPARATOR)
    if not below:
        return trail
    return SEPARATOR.join([truncate_to_tokens(top, BRIEF_TOKENS), below[-1]])


def _trail(document: Document, passage: Passage, first: Passage | None) -> str:
    if passage == first and tokens(passage.text) <= MAX_UNCUT_TOKENS:
        return passage.heading
    title = title_in(first) if first else ""
    known = terms(f"{identity.stem(document.name).replace('_', ' ')}. {passage.heading}")
    if set(known).issuperset(terms(title)):
        return passage.heading
    return SEPARATOR.join(filter(None, [title, passage.heading]))


def _is_title(line: str) -> bool:
    return 0 < tokens(line) <= MAX_TITLE_TOKENS and not PROSE.search(ABBREVIATION.sub("X", line))
