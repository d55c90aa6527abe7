"""Tells the tables of contents in a page's text from what the page itself says."""

import re
from typing import NamedTuple

from builder.knowledge.normalize import skeleton
from builder.knowledge.readers.html.amounts import DOWNLOAD

# As `readers.links` writes it after a link's text.
ADDRESS = re.compile(r" \(https?://([^/\s()]*+)((?:[^\s()]|\([^\s()]*+\))*+)\)")
LIST_MARKER = re.compile(r"\s*(?:[-*]|\d+\.)\s")
SEPARATORS = " ,;|·、，"
PRICE = re.compile(r"(?i)[$£€¥￥] ?\d|\d ?([€元]|(euros?|pounds?|dollars?|usd|eur|gbp)\b)")
MIN_LINKS = 5
# With this many links, a page may have some words between them and still be only an index.
MIN_INDEX_LINKS = 40
MIN_INDEX_SHARE = 0.75
MIN_SENTENCE_BYTES = 60


class Listing(NamedTuple):
    lines: list[str]
    # Whether the page only leads to others of its site, which are read for themselves.
    is_only_links: bool


def sort_out(lines: list[str], link_texts: set[str], host: str) -> Listing:
    """A page's lines without their links to sections of the site's pages.

    A reference has such a link on every other word, and their addresses would crowd out its text.
    """

    def is_to_section(address: re.Match[str]) -> bool:
        return address[1] == host and "#" in address[2]

    def shortened(address: re.Match[str]) -> str:
        return "" if is_to_section(address) else address[0]

    kept = []
    link_count = 0
    has_more = False
    for line in lines:
        found = list(ADDRESS.finditer(line))
        is_inward = all(leads_to_page(each[0][2:-1], host) for each in found)
        if found and is_inward and not line.startswith("#") and _is_all_links(line, link_texts):
            link_count += 1
            if LIST_MARKER.match(line) and all(map(is_to_section, found)):
                continue
        elif line.strip() and not line.startswith("#"):
            has_more = True
        kept.append(ADDRESS.sub(shortened, line))
    return Listing(kept, is_only_links=link_count >= MIN_LINKS and not has_more)


def _is_all_links(line: str, link_texts: set[str]) -> bool:
    # A price says more than where the link leads.
    if PRICE.search(ADDRESS.sub("", line)):
        return False
    marker = LIST_MARKER.match(line)
    texts = ADDRESS.sub("\n", line[marker.end() if marker else 0 :]).split("\n")
    return all(text.strip(SEPARATORS) in link_texts for text in texts if text.strip(SEPARATORS))


def leads_to_page(url: str, host: str) -> bool:
    """Whether an address is of a page on this host, which is read for itself."""
    return url.split("/")[2:3] == [host] and not DOWNLOAD.search(url)


def is_index(text: str, link_texts: list[str]) -> bool:
    """Whether a page's content is a long index, however that is laid out."""
    if len(link_texts) < MIN_INDEX_LINKS:
        return False
    linked = len(skeleton("".join(each for each in link_texts if not PRICE.search(each))))
    return linked >= MIN_INDEX_SHARE * len(skeleton(ADDRESS.sub("", text)))
