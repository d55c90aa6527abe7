import random
import re
from html.parser import HTMLParser

import pytest

from runs.chat import markdown_blocks
from runs.chat.markdown import render

HOSTILE = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    '<div hx-post="/sign-out" hx-trigger="load">',
    "[a](javascript:alert(1))",
    "[a](/sign-out)",
    "![a](https://example.com/pixel.png)",
    r"$\href{javascript:alert(1)}{x}$",
    r"$\text{<img src=x onerror=alert(1)>}$",
    r'$$\text{<span class="working" style="position:fixed">a</span>}$$',
    '```"><script>alert(1)</script>\nx\n```',
    "```html\n<script>alert(1)</script>\n```",
]


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


@pytest.mark.parametrize("text", HOSTILE)
@pytest.mark.processes
def test_nothing_runs_or_loads(text):
    for tag, attributes in Tags(render(text)).found:
        assert tag not in ("script", "img", "div", "style", "iframe")
        assert set(attributes) <= {"href", "rel", "target", "class", "display"}
        assert attributes.get("href", "https://").startswith("https://")
        assert attributes.get("class", "t-").startswith("t-")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$5 and $10", "<p>$5 and $10</p>"),
        ("**注意：**请", "<strong>注意：</strong>请"),
        ("a <b> c", "a &lt;b&gt; c"),
        ("![map](https://example.com/m.png)", ">map</a>"),
        ("|a|\n|-|\n|1<br>2|", "<td>1<br>2</td>"),
        ("```python\nif a < b: pass\n```", '<span class="t-k">if</span>'),
        ("```nosuch\na < b\n```", "a &lt; b"),
        ("$x^2$", "<msup>"),
        (r"\(a<b\)", "<mo>&lt;</mo>"),
        ("\\[\n\\frac{1}{2}\n\\]", 'display="block"'),
        ("$$\na\n=\nb\n$$", 'display="block"'),
        ("$$\na\n- b\n+ c\n$$", 'display="block"'),
        ("$x^$", "<code>x^</code>"),
        ("```\n$$\na\n$$\n```", "$$\na\n$$"),
        ("a\0b\ud83d", "ab\ufffd"),
    ],
)
@pytest.mark.processes
def test_markdown_becomes_the_expected_html(text, expected):
    assert expected in render(text)


PIECES = [
    "A paragraph of **some** length.",
    "# A heading here",
    "- one\n- two",
    "1. first\n\n   more of it\n\n2. second",
    "```python\na = 1\n\nb = 2 + 2 + 2 + 2\n```",
    "````\n```\n\nstill in the block\n````",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    "> a quotation",
    "中文的一段话，写得稍微长一点。",
]


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.processes
def test_blocks_drawn_one_by_one_look_like_the_whole(seed):
    chance = random.Random(seed)
    text = "\n\n".join(chance.choices(PIECES, k=8))
    drawn, tail, at = "", "", 0
    while at < len(text):
        step = chance.randint(1, 25)
        tail, at = tail + text[at : at + step], at + step
        cut = markdown_blocks.settled_length(tail)
        drawn, tail = drawn + render(tail[:cut]), tail[cut:]
    assert re.sub(r"\s", "", drawn + render(tail)) == re.sub(r"\s", "", render(text))
