"""What a crawl learns from a page's HTML."""

import re
from dataclasses import dataclass

# A site's own header and footer are looked for in this many lines at either end of a page.
EDGE_LINES = 40
# Such lines change with each build of a site, and say nothing.
COLOPHON = re.compile(
    r"(?i)last (updated?|modified)|(created|built|made|generated) (using|with|by|on)|powered by"
    r"|最后更新|更新于"
)


@dataclass(frozen=True)
class ParsedPage:
    title: str
    # Its first `h1`.
    heading: str
    # Its content, as Markdown.
    lines: list[str]
    # Those of them that may be the site's and not the page's.
    edge_lines: list[str]
    # The address, hours or terms that its header and footer give.
    facts: str
    # Those that may be followed.
    links: list[str]
    # What its meta tags ask of robots.
    robots: str
    canonical: str
    moved_to: str
    is_only_links: bool
    has_scripts: bool
    # Whether an element that scripts usually fill is empty.
    has_empty_mount: bool
    has_password: bool
    has_bot_check: bool

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()
