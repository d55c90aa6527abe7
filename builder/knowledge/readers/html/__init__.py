"""Reads web pages: the content that a visitor sees, and the links."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from builder.knowledge.parts import DocumentPart, FileToRead
from builder.knowledge.readers.html import wording
from builder.knowledge.readers.html.fonts import PageFonts
from builder.knowledge.readers.html.furniture import PageFurniture
from builder.knowledge.readers.html.styles import PageStyles
from builder.knowledge.readers.html.visibility import hidden_elements
from builder.knowledge.readers.html.writer import PageView, inner_text
from builder.knowledge.readers.markdown import sections
from builder.knowledge.readers.plain import decode
from builder.lib.text import PAGE_ENCODINGS

# The comment that a browser, or SingleFile, puts at the top of a page that it saves.
SAVED_FROM = re.compile(
    r"<!--\s*(?:saved from url=\(\d+\)|Page saved with SingleFile\s+url: )(http\S+)"
)
SAVED_FROM_LENGTH = 2000
# With fewer letters than this outside its headings, a page's content was taken for furniture.
MIN_CONTENT_LENGTH = 10
MAX_LINKS = 1000
MAX_LINK_TEXT_LENGTH = 80


def read(file: FileToRead) -> Iterator[DocumentPart]:
    source = decode(file, PAGE_ENCODINGS)
    page = LexborHTMLParser(source)
    file.links = _links(page)
    saved_from = SAVED_FROM.search(source, endpos=SAVED_FROM_LENGTH)
    address = saved_from[1] if saved_from else ""
    return content(page, file, view_of(page, file.address or address))


def view_of(
    page: LexborHTMLParser,
    address: str = "",
    linked_sheets: Mapping[str, str] | None = None,
    picture_text: Callable[[str], str] | None = None,
) -> PageView:
    """How a page from this address looks. `linked_sheets` has style sheets by their `href`."""
    styles = PageStyles(page, linked_sheets or {})
    hidden = hidden_elements(page, styles)
    base = _base(page, address)
    return PageView(styles, PageFonts(styles), base, picture_text, hidden, furniture=set())


def whole_text(page: LexborHTMLParser, file: FileToRead, view: PageView) -> str:
    """The text of a page's body, apart from what the view leaves out."""
    if not page.body:
        return ""
    text = inner_text(page.body, view)
    if view.has_met_hidden_text:
        file.omit("hidden_text")
    if view.fonts.has_met_unknown_symbol:
        file.omit("symbols")
    return text


def content(page: LexborHTMLParser, file: FileToRead, view: PageView) -> Iterator[DocumentPart]:
    """A page without its furniture, and then the facts that its header and footer give."""
    body, facts = content_and_facts(page, file, view)
    # A title alone is what is left of a page that scripts would have drawn.
    if not body:
        return
    title_node = page.css_first("head title")
    title = " ".join(title_node.text().split()) if title_node else ""
    if title not in body:
        body = f"{title}\n\n{body}"
    yield from sections(body)
    if facts:
        yield DocumentPart(facts)


def content_and_facts(page: LexborHTMLParser, file: FileToRead, view: PageView) -> tuple[str, str]:
    """The two texts that `content` is made of. It notes the furniture in the view."""
    if not page.body:
        return "", ""
    furniture = PageFurniture(page, page.body, view.hidden)
    margins = {node.mem_id for node in furniture.margins}
    view.furniture = furniture.certain | furniture.likely | margins
    body = whole_text(page, file, view)
    margin_text = "\n\n".join(inner_text(node, view) for node in furniture.margins)
    facts = wording.facts_in(margin_text)
    if len(re.sub(r"(?m)^#.*", "", body).strip()) < MIN_CONTENT_LENGTH:
        view.furniture = furniture.certain
        body = whole_text(page, file, view)
        facts = ""
    return body, facts


def _base(page: LexborHTMLParser, address: str) -> str:
    """The address that a page's relative links start from, if it can be known."""
    if not address and (link := page.css_first("link[rel=canonical][href]")):
        address = link.attributes.get("href") or ""
    if not address and (meta := page.css_first("meta[property='og:url'][content]")):
        address = meta.attributes.get("content") or ""
    with suppress(ValueError):
        return urljoin(address.strip(), _base_element(page))
    return ""


def _base_element(page: LexborHTMLParser) -> str:
    node = page.css_first("base[href]")
    if not node:
        return ""
    return (node.attributes.get("href") or "").strip()


def _links(page: LexborHTMLParser) -> dict[str, str]:
    """The text of each link by its address, with those in the main content first."""
    base = _base_element(page)
    anchors = [*page.css("main a[href], article a[href]"), *page.css("a[href]")]
    links: dict[str, str] = {}
    for anchor in anchors[:MAX_LINKS]:
        with suppress(ValueError):
            address = urljoin(base, (anchor.attributes.get("href") or "").strip())
            links.setdefault(address, " ".join(anchor.text().split())[:MAX_LINK_TEXT_LENGTH])
    return links
