"""A child process that parses a site's pages. A page that hangs it takes nothing with it.

It answers each order, which has a page's `body`, `charset` and `url`, with a `ParsedPage`.
"""

import base64
import logging
import re
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from builder.knowledge import formats
from builder.knowledge.normalize import clean, skeleton
from builder.knowledge.parts import FileToRead
from builder.knowledge.readers import html
from builder.knowledge.readers.html.writer import PageView
from builder.knowledge.sites import link_lists
from builder.knowledge.sites.parsed_page import COLOPHON, EDGE_LINES, ParsedPage
from builder.lib import child_process, text

MAX_LINKS = 20_000
MAX_TITLE_LENGTH = 200
MAX_REFRESH_SECONDS = 5
REFRESH = re.compile(r"""(?i)\s*(\d{1,5})\s*[;,]\s*url\s*=\s*['"]?([^'"]+)""")
# The whole text of the link that stands beside each heading.
PERMALINK_SIGNS = {"¶", "#", "§", "🔗"}
TOGGLES = "body > input[type=checkbox], .tabbed-set > input, input[class*=toggle]"
TAB_ROWS = "[role=tablist], .tabbed-labels"
TABS = "[role=tab], label"
TAB_PANELS = "[role=tabpanel], .tabbed-block"
# Each vote would change the page.
VOTES = re.compile(
    r"(?i)(was this (article |page )?helpful\?( yes| no)* ?)?(\d+ out of \d+ found this helpful)?"
    r"(?<=.)|(这篇文章有帮助吗？ ?)?\d+ ?人中有 ?\d+ ?人觉得有帮助"
)
EMPTY_MOUNTS = "#root, #app, #__next, #__nuxt, app-root, main"
BOT_CHECKS = "#challenge-form, #cf-wrapper, #px-captcha, script[src*='challenge-platform/h/']"


def parse(body: bytes, charset: str, url: str) -> ParsedPage:
    page = LexborHTMLParser(text.decode(body, charset, text.PAGE_ENCODINGS)[0])
    for anchor in page.css("a[href*='#']"):
        if anchor.text(strip=True) in PERMALINK_SIGNS:
            anchor.remove()
    _label_tabs(page)
    view = html.view_of(page, url)
    title = _words(page.css_first("title")) or _words(page.css_first("h1"))
    content, facts = html.content_and_facts(page, FileToRead(Path(), ".html"), view)
    names = {_words(anchor) for anchor in page.css("a[href]")}
    lines = [line for line in clean(content).split("\n") if not VOTES.fullmatch(line)]
    listing = link_lists.sort_out(lines, names, urlsplit(url).netloc)
    facts = "\n".join(line for line in clean(facts).split("\n") if not COLOPHON.search(line))
    return ParsedPage(
        title=clean(title)[:MAX_TITLE_LENGTH],
        heading=clean(_words(page.css_first("main h1") or page.css_first("h1")))[:MAX_TITLE_LENGTH],
        lines=listing.lines,
        edge_lines=_edge_lines(page, listing.lines),
        facts=facts.strip(),
        links=_links(page, view.base),
        robots=_meta(page, "meta[name='robots' i], meta[name='gptsmith' i]"),
        canonical=_canonical(page, view.base),
        moved_to=_moved_to(page, view.base),
        is_only_links=listing.is_only_links or _is_index(page, view, content),
        has_scripts=bool(page.css_first("script:not([type*='json'])")),
        has_empty_mount=any(not node.text(strip=True) for node in page.css(EMPTY_MOUNTS)),
        has_password=any(_is_content(node, view) for node in _passwords(page)),
        has_bot_check=bool(page.css_first(BOT_CHECKS)),
    )


def _label_tabs(page: LexborHTMLParser) -> None:
    """Moves each tab's name to its panel, and drops the boxes by which styles open things."""
    for toggle in page.css(TOGGLES):
        toggle.remove()
    for row in page.css(TAB_ROWS):
        tabs = row.css(TABS)
        panels = row.parent.css(TAB_PANELS) if row.parent else []
        if len(tabs) == len(panels):
            for tab, panel in zip(tabs, panels, strict=True):
                if panel.first_child:
                    panel.first_child.insert_before(f"{_words(tab)}:")
            row.remove()


def _words(node: LexborNode | None) -> str:
    return " ".join(node.text().split()) if node else ""


def _passwords(page: LexborHTMLParser) -> list[LexborNode]:
    """The password fields, but for those beside the content, as in a box that every page has."""
    main = page.css_first("main, [role=main]")
    return (main or page).css("input[type='password' i]")


def _is_content(node: LexborNode | None, view: PageView) -> bool:
    while node:
        if node.mem_id in view.hidden or node.mem_id in view.furniture:
            return False
        node = node.parent
    return True


def _is_index(page: LexborHTMLParser, view: PageView, content: str) -> bool:
    # A page of prose is known by its first long paragraph, before its links are gone through.
    for node in page.css("p"):
        prose = node.text(deep=False).strip()
        if len(prose.encode()) >= link_lists.MIN_SENTENCE_BYTES and _is_content(node, view):
            return False
    host = urlsplit(view.base).netloc
    inward = [
        anchor.text()
        for anchor in page.css("a[href]")
        if link_lists.leads_to_page(_joined(view.base, anchor.attributes["href"] or ""), host)
        and _is_content(anchor, view)
    ]
    return link_lists.is_index(content, inward)


def _edge_lines(page: LexborHTMLParser, lines: list[str]) -> list[str]:
    """The first and last lines, but for those in what the page marks as its content."""
    written = [line for line in lines if line.strip()]
    edges = dict.fromkeys([*written[:EDGE_LINES], *written[-EDGE_LINES:]])
    marked = page.css("main, [role=main]") or page.css("article")
    inside = skeleton(clean(" ".join(node.text() for node in marked)))
    if not inside:
        return list(edges)
    return [line for line in edges if skeleton(link_lists.ADDRESS.sub("", line)) not in inside]


def _links(page: LexborHTMLParser, base: str) -> list[str]:
    written = [
        anchor.attributes.get("href")
        for anchor in page.css("a[href], area[href], link[rel=next][href]")
        if "nofollow" not in (anchor.attributes.get("rel") or "").lower()
    ]
    written += [frame.attributes.get("src") for frame in page.css("frame[src], iframe[src]")]
    targets = dict.fromkeys((link or "").partition("#")[0].strip() for link in written)
    return [_joined(base, target) for target in list(targets)[:MAX_LINKS] if target]


def _meta(page: LexborHTMLParser, selector: str) -> str:
    return ",".join(node.attributes.get("content") or "" for node in page.css(selector))


def _canonical(page: LexborHTMLParser, base: str) -> str:
    node = page.css_first("link[rel=canonical][href]")
    return _joined(base, node.attributes.get("href") or "") if node else ""


def _moved_to(page: LexborHTMLParser, base: str) -> str:
    """Where the page sends browsers at once, as sites do that cannot redirect."""
    refresh = REFRESH.match(_meta(page, "head > meta[http-equiv='refresh' i]"))
    if not refresh or int(refresh[1]) > MAX_REFRESH_SECONDS:
        return ""
    return _joined(base, refresh[2])


def _joined(base: str, link: str) -> str:
    with suppress(ValueError):
        return urljoin(base, link.strip())
    return ""


def main() -> None:
    orders, send = child_process.connect_to_parent()
    child_process.limit_memory(formats.MAX_GIGABYTES)
    # Old web pages leave thousands of tags unclosed.
    sys.setrecursionlimit(20_000)
    for order in orders:
        try:
            parsed = parse(base64.b64decode(order["body"]), order["charset"], order["url"])
        except Exception as error:
            logging.warning("A page could not be read: %r", error)
            send(page=None)
        else:
            send(page=asdict(parsed))


if __name__ == "__main__":
    main()
