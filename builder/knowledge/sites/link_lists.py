"""Tells the tables of contents in a page's text from what the page itself says."""

import re
from typing import NamedTuple

# As `readers.links` writes it after a link's text.
ADDRESS = re.compile(r" \(https?://([^/\s]*+)(\S*?)\)(?![^\s(]*\))")
LIST_MARKER = re.compile(r"\s*(?:[-*]|\d+\.)\s")
SEPARATORS = " ,;|·、，"
DOWNLOAD = re.compile(r"(?i)\.(pdf|docx?|xlsx?|pptx?|od[tsp]|csv|zip|rar|wps)($|[?#])")
MIN_LINKS = 5
# An index of this many lines may have a few that are no links.
MIN_INDEX_LINKS = 100
MAX_INDEX_OTHERS = 0.2
MIN_SENTENCE_BYTES = 100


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
    others = []
    for line in lines:
        found = list(ADDRESS.finditer(line))
        is_inward = all(each[1] == host and not DOWNLOAD.search(each[2]) for each in found)
        if found and is_inward and not line.startswith("#") and _is_all_links(line, link_texts):
            link_count += 1
            if LIST_MARKER.match(line) and all(map(is_to_section, found)):
                continue
        elif line.strip() and not line.startswith("#"):
            others.append(ADDRESS.sub("", line))
        kept.append(ADDRESS.sub(shortened, line))
    return Listing(kept, _is_only_links(link_count, others))


def _is_all_links(line: str, link_texts: set[str]) -> bool:
    marker = LIST_MARKER.match(line)
    texts = ADDRESS.sub("\n", line[marker.end() if marker else 0 :]).split("\n")
    return all(text.strip(SEPARATORS) in link_texts for text in texts if text.strip(SEPARATORS))


def _is_only_links(link_count: int, other_lines: list[str]) -> bool:
    if not other_lines:
        return link_count >= MIN_LINKS
    if link_count < MIN_INDEX_LINKS or len(other_lines) > MAX_INDEX_OTHERS * link_count:
        return False
    return all(len(line.encode()) < MIN_SENTENCE_BYTES for line in other_lines)
