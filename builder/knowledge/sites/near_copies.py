"""Finds the page that a new one repeats in all but a detail."""

import calendar
import re
from collections import Counter

from builder.knowledge.models import Site, SitePage
from builder.knowledge.sites import addresses, texts
from builder.knowledge.sites.link_lists import ADDRESS

# The share of its words that a page may have beyond those of its canonical page.
MAX_NEW_SHARE = 0.1
MAX_MONTHS_COMPARED = 3
NO_EVENTS = re.compile(
    r"(?i)\b(no|0) (\w+ )?(events|results)\b|nothing (is )?(scheduled|planned)"
    r"|(暂无|没有)(活动|日程)"
)
DATE_WORDS = {
    name.lower()
    for names in (calendar.month_name, calendar.month_abbr, calendar.day_name, calendar.day_abbr)
    for name in names
}
DATE_NUMBER = re.compile(r"(19|20)\d\d|[0-2]?\d|3[01]")
WORD = re.compile(r"\d+(?:[.,:]\d+)*|[\u4e00-\u9fff]|[^\W\d\u4e00-\u9fff]+")
HEADING = re.compile(r"(?m)^#.*")
# A line that is one short link, such as "Back to all kettles".
LONE_LINK = re.compile(rf"(?m)^[^#\n]{{0,40}}{ADDRESS.pattern}$")


def agrees(canonical: SitePage, text: str) -> bool:
    """Whether a page adds no heading, no figure and few words to the one it names as canonical."""
    original = texts.newest_of(canonical)
    if not set(HEADING.findall(text)) <= set(HEADING.findall(original)):
        return False
    words = _words(text)
    new_words = words - _words(original)
    has_new_figure = any(word[0].isdigit() for word in new_words)
    return not has_new_figure and new_words.total() < MAX_NEW_SHARE * words.total()


def same_empty_month(site: Site, page: SitePage, text: str) -> SitePage | None:
    """For a calendar's page with no events, one that differs from it only in its dates."""
    if not (addresses.is_dated(page.url) and NO_EVENTS.search(text)):
        return None
    others = site.pages.filter(pattern=page.pattern).exclude(digest="").order_by("pk")
    for other in others[:MAX_MONTHS_COMPARED]:
        if _without_dates(texts.newest_of(other)) == _without_dates(text):
            return other
    return None


def _words(text: str) -> Counter[str]:
    return Counter(WORD.findall(ADDRESS.sub("", LONE_LINK.sub("", text)).lower()))


def _without_dates(text: str) -> set[str]:
    words = _words(text).keys() - DATE_WORDS
    return {word for word in words if not DATE_NUMBER.fullmatch(word)}
