"""The pages, figures and tables that a query names by number."""

import re

from django.db.models import Q

from builder.knowledge.models import Passage
from builder.knowledge.scope import Scope

MAX_PAGES = 4
NUMBERED_PAGE = re.compile(
    r"(?i)\b(?:pages?|slides?|pp?\.)(?: no\.| number)? ?(\d{1,4})"
    r"(?:(?: and | to |, ?|[-–])(\d{1,4}))?\b"
    r"|第 ?([\d一二三四五六七八九十]{1,4}) ?[页頁]"
)
ORDINALS = {"cover": 1, "front": 1, "title": 1, "first": 1, "second": 2, "third": 3, "last": -1}
ORDINAL_PAGE = re.compile(
    rf"(?i)\b({'|'.join(ORDINALS)}) (?:page|slide)\b|\bon the (?:front )?(cover)\b"
)
COVER = re.compile("封面")
LAST_PAGE = re.compile("最[后後]一[页頁]")
DIGITS = "一二三四五六七八九"
NUMBERED_PART = re.compile(
    r"(?i)(?:\b(fig(?:ure|\.)?|table|chart|exhibit|appendix|note|item|section|chapter|article|unit)"
    r"|([图圖表]|附[录錄注])) ?(\d{1,3}(?:[.-]\d{1,3}){0,2}[a-z]?|(?<= )(?-i:[A-Z]))(?![a-z\d])"
    r"|(第 ?[\d一二三四五六七八九十百]{1,5} ?[条條章节節])"
)


def pages_in(query: str) -> list[int]:
    """The numbers of the pages that a query names, with -1 for the last."""
    pages = [_number(each) for match in NUMBERED_PAGE.findall(query) for each in match if each]
    pages += [ORDINALS[(word or cover).lower()] for word, cover in ORDINAL_PAGE.findall(query)]
    if COVER.search(query):
        pages.append(1)
    if LAST_PAGE.search(query):
        pages.append(-1)
    return list(dict.fromkeys(pages))[:MAX_PAGES]


def passages_on(scope: Scope, file: int, pages: list[int]) -> list[int]:
    """The positions of a file's passages on these pages, as they are counted or as printed."""
    last_page = scope.files[file].pages
    if not pages or not last_page:
        return []
    positions = scope.positions_in(file)
    passages = Passage.objects.filter(pk__range=scope.ids[[positions[0], positions[-1]]].tolist())
    with_text = sorted(filter(None, passages.order_by().values_list("page", flat=True).distinct()))
    # People do not count a blank page, so the next one stands for it.
    counted = with_text[-1:] if -1 in pages else []
    for page in pages:
        counted += [each for each in with_text if page <= each <= page + 1][:1]
    named = passages.filter(Q(page__in=counted) | Q(label__in=map(str, pages)))
    return [scope.position_of(pk) for pk in named.values_list("pk", flat=True)]


def caption_pattern(query: str) -> re.Pattern[str] | None:
    """What matches the caption of a figure, a table or a section that a query names."""
    starts = []
    for word, chinese_word, number, chinese_part in NUMBERED_PART.findall(query):
        if chinese_part:
            starts.append(re.escape(chinese_part.replace(" ", "")))
            continue
        name = r"fig(?:ure|\.)?" if word.lower().startswith("fig") else word or chinese_word
        # A sentence that mentions it goes on in lower case.
        starts.append(rf"{name} ?{re.escape(number)}(?![.-]?\d|[a-z,)]|(?-i: [a-z]))")
    if not starts:
        return None
    return re.compile(rf"(?im)^[#| ]*(?:{'|'.join(starts[:MAX_PAGES])})")


def _number(text: str) -> int:
    """A number in digits, or one below a hundred in Chinese."""
    if text.isdecimal():
        return int(text)
    tens, ten, ones = text.rpartition("十")
    value = DIGITS.find(ones) + 1 if ones else 0
    if ten:
        value += 10 * (DIGITS.find(tens) + 1)
    return value
