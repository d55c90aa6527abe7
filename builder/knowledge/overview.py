"""What a file is about, in few words: its outline, and statements from all through it."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Min, QuerySet

from builder.knowledge.models import Content, Document, Passage
from builder.knowledge.search_terms import GAP
from builder.knowledge.split import sentences
from builder.lib.text import tokens, truncate_to_tokens

# The passages that are looked through for each statement, however long the file is.
PASSAGES_PER_STATEMENT = 20
MIN_STATEMENT_TOKENS = 12
MAX_STATEMENT_TOKENS = 50
# How a sentence starts if it can be understood only after the one before.
DEPENDS_ON_EARLIER = re.compile(
    r"(?:It|Its|This|That|These|Those|They|Their|He|She|Such|However|Then|Also|But|And|So|Or)\b"
    r"|\w+ (?:this|these|that|such)\b|[这那它其该此但]"
)
# Signs of a caption, a list, a reference or small print.
NOT_PROSE = re.compile(r"(?i)[|•©@\[\]]|\.\.|https?:|www\.|\b(?:see|pages?|figure|table)\b|\bp\.")
AMOUNT = re.compile(r"(?<=\s)[$£€]?\d[\d,.]*(?:%| [a-z])|\d ?[天日年月个元次时]")
RULE = re.compile(r"\b(?:must|should|can|may|is|are)\b|必须|应当|可以|不得")


@dataclass(frozen=True)
class Detail:
    """How much is told of some files. The files share the statements and the tokens."""

    max_files: int
    statement_count: int
    opening_tokens: int
    heading_tokens: int


BRIEF = Detail(max_files=3, statement_count=4, opening_tokens=30, heading_tokens=45)
FULL = Detail(max_files=12, statement_count=24, opening_tokens=500, heading_tokens=1000)


def of_files(documents: QuerySet[Document], detail: Detail) -> dict[str, str]:
    """By their ids, an overview of each of the first few documents that have been read."""
    readable = documents.exclude(content__passage_count=0).select_related("content")
    shown = list(readable.order_by("created_at")[: detail.max_files])
    overviews = {}
    for document in shown:
        content = document.content
        lines = [f"File: {document.name}"]
        lines.append(f"It begins: {_opening(content, detail.opening_tokens // len(shown))}")
        headings = _main_headings(content, detail.heading_tokens // len(shown))
        if headings:
            lines.append(f"Its headings: {headings}")
        statements = _statements(content, math.ceil(detail.statement_count / len(shown)))
        lines += [f"Fact: {statement}" for statement in statements]
        overviews[document.pk] = "\n".join(lines)
    return overviews


def outline(content: Content, room: int) -> Iterator[str]:
    """A file's headings with their pages, to as many levels as fit in `room` tokens."""
    headings = content.passages.exclude(heading="").values("heading")
    first_pages: dict[tuple[str, ...], int] = {}
    for row in headings.annotate(first=Min("pk"), first_page=Min("page")).order_by("first"):
        trail = row["heading"].split(" › ")
        page = content.page_of(Passage(row["first"], page=row["first_page"]))
        for depth in range(len(trail)):
            first_pages.setdefault(tuple(trail[: depth + 1]), page)
    for depth in (3, 2, 1):
        lines = [
            f"{'  ' * len(trail)}{trail[-1]}: page {page}"
            for trail, page in first_pages.items()
            if len(trail) <= depth
        ]
        if tokens("".join(lines)) <= room:
            break
    for line in lines:
        room -= tokens(line)
        if room >= 0:
            yield line


def _main_headings(content: Content, room: int) -> str:
    lines = outline(content, room * 2)
    headings = [line.rpartition(": page ")[0].strip() for line in lines]
    return truncate_to_tokens("; ".join(headings), room)


def _opening(content: Content, room: int) -> str:
    """A file's first words, which are usually its title."""
    first = content.passages.filter(pk=content.first_passage).values_list("text", flat=True).first()
    return truncate_to_tokens(_one_line(first or ""), room)


def _statements(content: Content, count: int) -> list[str]:
    """Up to `count` sentences that each state a fact, from equal stretches of a file."""
    stretch = max(content.passage_count // count, 1)
    texts = []
    for start in range(0, content.passage_count, stretch)[:count]:
        first = content.first_passage + start
        last = first + min(stretch, PASSAGES_PER_STATEMENT) - 1
        passages = content.passages.filter(pk__range=(first, last)).order_by("pk")
        texts.append(list(passages.values_list("text", flat=True)))
    return _best_statements(texts, count)


def _best_statements(stretches: Sequence[Sequence[str]], count: int) -> list[str]:
    """The best sentence of each stretch, then the second best, and so on up to `count`."""
    ranked = [
        sorted((each for text in stretch for each in _candidates(text)), key=_worth, reverse=True)
        for stretch in stretches
    ]
    by_rank = [each[rank] for rank in range(count) for each in ranked if rank < len(each)]
    return list(dict.fromkeys(by_rank))[:count]


def _candidates(text: str) -> list[str]:
    if text.startswith("|"):
        header, *rows = text.splitlines()
        named = zip(header.split("|"), "".join(rows[:1]).split("|"), strict=False)
        pairs = [f"{name.strip()}: {cell.strip()}" for name, cell in named if cell.strip()]
        pieces = [truncate_to_tokens(", ".join(pairs), MAX_STATEMENT_TOKENS)]
    else:
        pieces = list(sentences(text, MAX_STATEMENT_TOKENS))
    return [_one_line(piece) for piece in pieces if piece.strip()]


def _worth(sentence: str) -> int:
    """How likely a sentence is to state, by itself, something that a person would ask about."""
    is_whole = sentence[0].isalpha() and not sentence[0].islower() and sentence[-1] in ".。"
    words = sentence.split()
    capitalized_count = len([word for word in words[1:] if word[0].isupper()])
    marks = [
        (is_whole, 8),
        (tokens(sentence) >= MIN_STATEMENT_TOKENS, 8),
        (not NOT_PROSE.search(sentence), 4),
        (not DEPENDS_ON_EARLIER.match(sentence), 4),
        (capitalized_count <= len(words) / 4, 4),
        (AMOUNT.search(sentence), 2),
        (RULE.search(sentence), 1),
    ]
    return sum(points for has_mark, points in marks if has_mark)


def _one_line(text: str) -> str:
    return " ".join(GAP.sub("", text).split())
