"""Keeps once what every page of a site says: the lines that a sample of them begins or ends with.

The HTML reader knows most menus and footers from one page alone. This finds the rest.
"""

from collections import Counter
from dataclasses import dataclass, field

from builder.knowledge.readers.html import wording
from builder.knowledge.sites.link_lists import ADDRESS
from builder.knowledge.sites.parsed_page import COLOPHON, ParsedPage

SAMPLE_SIZE = 6
MIN_PAGES = 3
MIN_SHARE = 0.8
MIN_SENTENCE_BYTES = 30


@dataclass
class SharedLines:
    # Without the addresses of their links.
    lines: list[str] = field(default_factory=list)
    facts: str = ""
    # The key of the one page that keeps whatever in them could answer a question.
    carrier: str = ""

    def own_lines(self, page: ParsedPage) -> list[str]:
        """A page's lines from its first to its last that is not shared."""
        shared = {line for line in page.edge_lines if _bare(line) in self.lines}
        written = [(n, line) for n, line in enumerate(page.lines) if line.strip()]
        own = [n for n, line in written if line not in shared]
        if not own:
            return []
        # "Parking: free" may end the first pages by chance, and says nothing away from its page.
        values = [n for n, line in written if n > own[-1] and _may_be_value(line)]
        return page.lines[own[0] : max([*own, *values]) + 1]

    @property
    def has_text_to_carry(self) -> bool:
        return bool(self.facts) or any(map(_says_something, self.lines))

    def extra_text(self, page: ParsedPage, key: str) -> str:
        """What goes after a page's own lines."""
        if key != self.carrier:
            return "" if page.facts == self.facts else page.facts
        own = set(self.own_lines(page))
        cut = [line for line in page.lines if line.strip() and line not in own]
        return "\n\n".join([*filter(_says_something, cut), page.facts]).strip()


def learn(sample: dict[str, ParsedPage]) -> SharedLines:
    """The lines that these pages share. They come by their keys, and the first is the carrier."""
    pages = list({page.text: page for page in sample.values()}.values())
    carrier = next(iter(sample))
    shared = SharedLines(facts=sample[carrier].facts, carrier=carrier)
    counts = Counter(line for page in pages for line in set(map(_bare, page.edge_lines)))
    least = max(MIN_PAGES, MIN_SHARE * len(pages))
    for line, count in sorted(counts.items()):
        # A line that the carrier lacks would be kept nowhere.
        is_carried = line in map(_bare, sample[carrier].edge_lines) or not _says_something(line)
        if count >= least and is_carried and not line.startswith(("|", "``")):
            shared.lines.append(line)
    return shared


def _bare(line: str) -> str:
    return ADDRESS.sub("", line).strip()


def _may_be_value(line: str) -> bool:
    is_chrome = ADDRESS.search(line) or COLOPHON.search(line) or wording.LEGAL.search(line)
    return not (
        is_chrome or line.startswith("#") or line.endswith(("?", "？")) or _is_sentence(line)
    )


def _is_sentence(line: str) -> bool:
    return len(line.encode()) >= MIN_SENTENCE_BYTES and line.endswith((".", "!", "。", "！"))


def _says_something(line: str) -> bool:
    line = _bare(line)
    if line.startswith("#") or COLOPHON.search(line) or wording.LEGAL.search(line):
        return False
    return _is_sentence(line) or bool(wording.FACT.search(line))
