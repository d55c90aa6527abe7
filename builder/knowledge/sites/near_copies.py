"""Finds the page that a new one repeats in all but a detail."""

import calendar
import re
from collections import Counter

from builder.knowledge.models import Member, Site, SitePage
from builder.knowledge.sites import addresses
from builder.knowledge.sites.link_lists import ADDRESS
from builder.knowledge.sites.texts import PageText, holds_document, staged_in

# The share of its words that a page may have beyond those of its canonical page.
MAX_NEW_SHARE = 0.1
MAX_MONTHS_COMPARED = 3
DATE_WORDS = {
    name.lower()
    for names in (calendar.month_name, calendar.month_abbr, calendar.day_name, calendar.day_abbr)
    for name in names
}
DATE_NUMBER = re.compile(r"(19|20)\d\d|[0-2]?\d|3[01]")
WORD = re.compile(r"\d+(?:[.,:]\d+)*|[\u4e00-\u9fff]|[^\W\d\u4e00-\u9fff]+")
# A line that is one short link, such as "Back to all kettles".
LONE_LINK = re.compile(rf"(?m)^[^#\n]{{0,40}}{ADDRESS.pattern}$")


def agrees(canonical: SitePage, kept: PageText) -> bool:
    """Whether a page says hardly more than the one that it names as canonical."""
    words = _words(kept.data)
    new_words = words - _words_of(canonical)
    return new_words.total() < MAX_NEW_SHARE * words.total()


def same_month(site: Site, page: SitePage, kept: PageText) -> SitePage | None:
    """A page of the same calendar that differs from this one only in its dates."""
    if not page.depth or not addresses.pattern_of(page.url)[0].startswith("dates"):
        return None
    words = _without_dates(_words(kept.data))
    others = site.pages.filter(pattern=page.pattern).exclude(digest="").order_by("pk")
    for other in others[:MAX_MONTHS_COMPARED]:
        if _without_dates(_words_of(other)) == words:
            return other
    return None


def _words_of(page: SitePage) -> Counter[str]:
    if page.staged:
        return _words(staged_in(page).data)
    member = Member.objects.filter(page=page).order_by("pk").last()
    if not member or holds_document(page):
        return Counter()
    with member.document.content.file.open("rb") as file:
        return _words(file.read())


def _words(data: bytes) -> Counter[str]:
    text = ADDRESS.sub("", LONE_LINK.sub("", data.decode()))
    return Counter(WORD.findall(text.lower()))


def _without_dates(words: Counter[str]) -> set[str]:
    return {word for word in words if word not in DATE_WORDS and not DATE_NUMBER.fullmatch(word)}
