import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from builder.knowledge import table_detection, tables
from builder.knowledge.parts import DocumentPart, File
from builder.knowledge.readers import superscripts
from builder.knowledge.readers.markdown import sections
from builder.knowledge.readers.plain import decode

UNSEEN = "script style noscript template svg iframe select nav head rp rt"
BLOCKS = (
    "address article aside blockquote caption dd details div dl dt fieldset figcaption figure "
    "footer form header hr main ol p section summary table tr ul"
)
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
UNSEEN_TAGS, BLOCK_TAGS = set(UNSEEN.split()), set(BLOCKS.split())
HIDING = re.compile(r"(?i)(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)")
# A cell with a heading and more text than this is a part of the page's layout.
MAX_TITLED_CELL_LENGTH = 200
MAX_COLUMNS = 1000
MAX_LINKS = 1000


def read(file: File) -> Iterator[DocumentPart]:
    page = LexborHTMLParser(decode(file))
    base = (node.attributes["href"] or "") if (node := page.css_first("base[href]")) else ""
    for link in [*page.css("main a[href], article a[href]"), *page.css("a[href]")][:MAX_LINKS]:
        with suppress(ValueError):
            address = urljoin(base, (link.attributes["href"] or "").strip())
            file.links.setdefault(address, " ".join(link.text().split())[:80])
    return sections(text_of(page))


def text_of(page: LexborHTMLParser) -> str:
    """What a reader sees, without the menus, and with Markdown for headings, lists and tables."""
    title = node.text(strip=True) if (node := page.css_first("head title")) else ""
    _drop_hidden(page)
    body = superscripts.marked(_inside(page.body)) if page.body else ""
    # A title alone is what is left of a page that scripts would have drawn.
    return f"{title}\n\n{body}".strip() if body and title not in body else body


def _drop_hidden(page: LexborHTMLParser) -> None:
    """A tab or a folded answer, which a click would show, stays."""
    controls = (node.attributes["aria-controls"] or "" for node in page.css("[aria-controls]"))
    opened = set(" ".join(controls).split())
    # Backwards, so that a node goes before the one that holds it.
    for node in reversed(page.css("body :is([hidden], [style])")):
        about = node.attributes
        hidden = about.get("hidden", "until-found") != "until-found"
        opens = about.get("id") in opened or about.get("role") == "tabpanel"
        if (hidden or HIDING.search(about.get("style") or "")) and not opens:
            node.decompose()


def _inside(node: LexborNode) -> str:
    out: list[str] = []
    _write_children(node, out)
    lines = (line.rstrip() for line in "".join(out).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _write_children(node: LexborNode, out: list[str]) -> None:
    for child in node.iter(include_text=True):
        _write(child, out)


def _write(node: LexborNode, out: list[str]) -> None:
    tag = node.tag
    if node.is_text_node:
        text = re.sub(r"\s+", " ", node.text_content or "")
        out += filter(None, [text.lstrip() if not out or out[-1][-1:].isspace() else text])
    elif not node.is_element_node or tag in UNSEEN_TAGS:
        return
    elif tag in HEADINGS:
        title = " ".join(_inside(node).split()).rstrip("¶#\u200b ")
        out.append(f"\n\n{'#' * int(tag[1])} {title}\n\n" if title else "\n")
    elif tag == "pre":
        for line_break in node.css("br"):
            line_break.insert_after("\n")
        out.append(f"\n\n````\n{node.text().strip()}\n````\n\n")
    elif tag == "table" and _holds_data(node):
        out.append(f"\n\n{_table(node)}\n\n")
    elif tag == "img":
        out.append(f" {node.attributes.get('alt') or ''} ")
    elif tag in ("sup", "sub"):
        out.append(superscripts.UP if tag == "sup" else superscripts.DOWN)
        _write_children(node, out)
        out.append(superscripts.END)
    elif tag in ("del", "s", "strike"):
        out.append(f"~~{_inside(node)}~~")
    else:
        around = "\n\n" if tag in BLOCK_TAGS else " " if tag in ("td", "th", "button") else ""
        out += filter(None, [{"br": "\n", "li": "\n- "}.get(tag or "", around)])
        _write_children(node, out)
        out += filter(None, [around])


def _holds_data(table: LexborNode) -> bool:
    if len(table.css("table")) > 1:
        return False
    titled = [cell for cell in table.css("td, th") if cell.css_first(", ".join(HEADINGS))]
    if not titled:
        return True
    wide_rows = sum(len(row.css("td, th")) > 1 for row in table.css("tr"))
    return wide_rows > 1 and all(len(_cell(cell)) <= MAX_TITLED_CELL_LENGTH for cell in titled)


def _cell(cell: LexborNode) -> str:
    """Its text on one line, or else the name of the icon in it."""
    text = _inside(cell)
    if "# " in text and cell.css_first(", ".join(HEADINGS)):
        text = re.sub(r"(?m)^#{1,6} ", "", text)
    if not text and (icon := cell.css_first("[aria-label], [title], svg title")):
        text = icon.attributes.get("aria-label") or icon.attributes.get("title") or icon.text()
    return " ".join(superscripts.marked(text).split())


def _table(table: LexborNode) -> str:
    rows = [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in table.css("tr")]
    grid: list[list[str]] = [[] for _ in rows]
    # For each column, the last row that a cell from above reaches down to.
    covered: dict[int, int] = {}
    spans = []
    for top, row in enumerate(rows):
        left = 0
        for cell in row:
            while covered.get(left, -1) >= top:
                left += 1
            bottom, right = top + _span(cell, "rowspan") - 1, left + _span(cell, "colspan") - 1
            grid[top] += [""] * (left - len(grid[top])) + [_cell(cell)]
            if (bottom, right) != (top, left):
                spans.append((top, left, bottom, right))
                covered |= dict.fromkeys(range(left, right + 1), bottom)
            left = right + 1
    for top, left, bottom, right in spans:
        for cells in grid[top : bottom + 1]:
            cells += [""] * (right + 1 - len(cells))
        table_detection.merge(grid, top, left, bottom, right)
    captions = [_inside(caption) for caption in table.css("caption")]
    return "\n\n".join([*captions, tables.markdown(grid)])


def _span(cell: LexborNode, name: str) -> int:
    digits = re.match(r"\s*([0-9]{1,6})", cell.attributes.get(name) or "")
    return min(max(int(digits[1]), 1), MAX_COLUMNS) if digits else 1
