"""Reads web pages: the text that a visitor sees, and the links."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from builder.knowledge import table_detection, tables
from builder.knowledge.parts import DocumentPart, FileToRead
from builder.knowledge.readers import superscripts
from builder.knowledge.readers.markdown import sections
from builder.knowledge.readers.plain import decode
from builder.knowledge.table_detection import CellRange

_SKIPPED = "script style noscript template svg iframe select nav head rp rt"
_BLOCKS = (
    "address article aside blockquote caption dd details div dl dt fieldset figcaption figure "
    "footer form header hr main ol p section summary table tr ul"
)
SKIPPED_TAGS = set(_SKIPPED.split())
HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
ANY_HEADING = ", ".join(HEADING_TAGS)
# What is written before and after the contents of an element, by its tag.
DELIMITERS: dict[str | None, tuple[str, str]] = {
    **dict.fromkeys(_BLOCKS.split(), ("\n\n", "\n\n")),
    **dict.fromkeys(["td", "th", "button"], (" ", " ")),
    "br": ("\n", ""),
    "li": ("\n- ", ""),
    "sup": (superscripts.UP, superscripts.END),
    "sub": (superscripts.DOWN, superscripts.END),
}
HIDING_STYLE = re.compile(r"(?i)(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)")
# A cell with a heading and more text than this is a part of the page's layout.
MAX_TITLED_CELL_LENGTH = 200
MAX_SPAN = 1000
MAX_LINKS = 1000
MAX_LINK_TEXT_LENGTH = 80


def read(file: FileToRead) -> Iterator[DocumentPart]:
    page = LexborHTMLParser(decode(file))
    file.links = _links(page)
    return sections(text_of(page))


def text_of(page: LexborHTMLParser) -> str:
    """A page's text without its menus, and with Markdown for headings, lists and tables."""
    title_node = page.css_first("head title")
    title = title_node.text(strip=True) if title_node else ""
    _drop_hidden(page)
    if not page.body:
        return ""
    body = superscripts.resolve(_inner_text(page.body))
    # A title alone is what is left of a page that scripts would have drawn.
    if not body or title in body:
        return body
    return f"{title}\n\n{body}".strip()


def _links(page: LexborHTMLParser) -> dict[str, str]:
    """The text of each link by its address, with those in the main content first."""
    base = ""
    if base_node := page.css_first("base[href]"):
        base = base_node.attributes["href"] or ""
    anchors = [*page.css("main a[href], article a[href]"), *page.css("a[href]")]
    links: dict[str, str] = {}
    for anchor in anchors[:MAX_LINKS]:
        with suppress(ValueError):
            address = urljoin(base, (anchor.attributes["href"] or "").strip())
            links.setdefault(address, " ".join(anchor.text().split())[:MAX_LINK_TEXT_LENGTH])
    return links


def _drop_hidden(page: LexborHTMLParser) -> None:
    """Removes hidden elements. A tab or a folded answer, which a click would show, stays."""
    controlled_ids: set[str] = set()
    for control in page.css("[aria-controls]"):
        controlled_ids.update((control.attributes["aria-controls"] or "").split())
    # Backwards, so that a node goes before the one that holds it.
    for node in reversed(page.css("body :is([hidden], [style])")):
        attributes = node.attributes
        if attributes.get("id") in controlled_ids or attributes.get("role") == "tabpanel":
            continue
        is_hidden = "hidden" in attributes and attributes["hidden"] != "until-found"
        if is_hidden or HIDING_STYLE.search(attributes.get("style") or ""):
            node.decompose()


def _inner_text(node: LexborNode) -> str:
    output: list[str] = []
    _write_children(node, output)
    lines = [line.rstrip() for line in "".join(output).split("\n")]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _write_children(node: LexborNode, output: list[str]) -> None:
    for child in node.iter(include_text=True):
        if child.is_text_node:
            _write_text(child, output)
        elif child.is_element_node and child.tag not in SKIPPED_TAGS:
            _write_element(child, output)


def _write_text(node: LexborNode, output: list[str]) -> None:
    text = re.sub(r"\s+", " ", node.text_content or "")
    if not output or output[-1][-1:].isspace():
        text = text.lstrip()
    if text:
        output.append(text)


def _write_element(node: LexborNode, output: list[str]) -> None:
    tag = node.tag
    if tag in HEADING_TAGS:
        title = " ".join(_inner_text(node).split()).rstrip("¶#\u200b ")
        if title:
            output.append(f"\n\n{'#' * int(tag[1])} {title}\n\n")
        else:
            output.append("\n")
    elif tag == "pre":
        for line_break in node.css("br"):
            line_break.insert_after("\n")
        output.append(f"\n\n````\n{node.text().strip()}\n````\n\n")
    elif tag == "table" and _is_data_table(node):
        output.append(f"\n\n{_table_text(node)}\n\n")
    elif tag == "img":
        output.append(f" {node.attributes.get('alt') or ''} ")
    elif tag in ("del", "s", "strike"):
        output.append(f"~~{_inner_text(node)}~~")
    else:
        before, after = DELIMITERS.get(tag, ("", ""))
        if before:
            output.append(before)
        _write_children(node, output)
        if after:
            output.append(after)


def _is_data_table(table: LexborNode) -> bool:
    """Whether a table holds data, and is not there for the page's layout."""
    if len(table.css("table")) > 1:
        return False
    titled_cells = [cell for cell in table.css("td, th") if cell.css_first(ANY_HEADING)]
    if not titled_cells:
        return True
    wide_rows = [row for row in table.css("tr") if len(row.css("td, th")) > 1]
    if len(wide_rows) <= 1:
        return False
    return all(len(_cell_text(cell)) <= MAX_TITLED_CELL_LENGTH for cell in titled_cells)


def _cell_text(cell: LexborNode) -> str:
    """A cell's text on one line, or else the name of the icon in it."""
    text = _inner_text(cell)
    if "# " in text and cell.css_first(ANY_HEADING):
        text = re.sub(r"(?m)^#{1,6} ", "", text)
    if not text and (icon := cell.css_first("[aria-label], [title], svg title")):
        text = icon.attributes.get("aria-label") or icon.attributes.get("title") or icon.text()
    return " ".join(superscripts.resolve(text).split())


def _table_text(table: LexborNode) -> str:
    rows = [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in table.css("tr")]
    grid: list[list[str]] = [[] for _ in rows]
    # For each column, the last row that a cell from above reaches down to.
    covered_until: dict[int, int] = {}
    merged_ranges = []
    for top, row in enumerate(rows):
        left = 0
        for cell in row:
            while covered_until.get(left, -1) >= top:
                left += 1
            bottom = top + _span(cell, "rowspan") - 1
            right = left + _span(cell, "colspan") - 1
            _pad(grid[top], left)
            grid[top].append(_cell_text(cell))
            if bottom > top or right > left:
                merged_ranges.append(CellRange(top, left, bottom, right))
                covered_until |= dict.fromkeys(range(left, right + 1), bottom)
            left = right + 1
    for merged in merged_ranges:
        for cells in grid[merged.top : merged.bottom + 1]:
            _pad(cells, merged.right + 1)
        table_detection.merge(grid, merged)
    captions = [_inner_text(caption) for caption in table.css("caption")]
    return "\n\n".join([*captions, tables.markdown(grid)])


def _pad(cells: list[str], width: int) -> None:
    cells.extend([""] * (width - len(cells)))


def _span(cell: LexborNode, attribute: str) -> int:
    digits = re.match(r"\s*([0-9]{1,6})", cell.attributes.get(attribute) or "")
    if not digits:
        return 1
    return min(max(int(digits[1]), 1), MAX_SPAN)
