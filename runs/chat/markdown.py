"""A model's Markdown as HTML in which nothing can run or load."""

import html
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

import comrak
import nh3
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from builder.lib import child_process
from builder.lib.text import storable
from runs.chat import markdown_limits
from runs.engine import citations

MAX_LENGTH = {"code": 50_000, "formula": 5000}

# A formula on lines of its own, unless it is in a code block.
DISPLAYED = re.compile(
    r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)"
    r"|^([ \t]*(?:\$\$|\\\[))[ \t]*\n((?:[^\n]*\n){1,50}?)[ \t]*(\$\$|\\\])[ \t]*$",
    re.MULTILINE | re.DOTALL,
)
# comrak escapes all HTML in its input, so these match only what it wrote itself.
TYPESET = re.compile(
    r'<pre><code class="language-(?P<language>[^"]*)"[^>]*>(?P<code>[^<]*)</code></pre>'
    r'|<span data-math-style="(?P<display>inline|display)">(?P<formula>[^<]*)</span>'
)
IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
CELL = re.compile(r"<td[^>]*>.*?</td>")
CELL_BREAK = re.compile(r"(<code>.*?</code>)|&lt;br ?/?&gt;")

# In cleaned HTML: a number in brackets, unless it is in code, a formula, a link or a tag.
CITATION = re.compile(r'<(code|math|a)\b.*?</\1>|<(?:[^>"]|"[^"]*")*>|\[([0-9]{1,4})\]', re.DOTALL)

HTML_TAGS = "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre span strong ul"
TABLE_TAGS = "table tbody td th thead tr"
MATH_TAGS = (
    "math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mroot mrow mspace msqrt "
    "mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"
)
MATH_ATTRIBUTES = "accent columnalign display displaystyle fence form linethickness mathvariant"

_cleaner = nh3.Cleaner(
    tags={*HTML_TAGS.split(), *TABLE_TAGS.split(), *MATH_TAGS.split()},
    attributes={
        "a": {"href"},
        "ol": {"start"},
        "span": {"class"},
        "td": {"align"},
        "th": {"align"},
        **{tag: {*MATH_ATTRIBUTES.split(), "stretchy", "width"} for tag in MATH_TAGS.split()},
    },
    attribute_filter=lambda tag, name, value: (
        None if name == "class" and not re.fullmatch(r"t-\w+", value) else value
    ),
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)
_extensions = comrak.ExtensionOptions(
    autolink=True,
    cjk_friendly_emphasis=True,
    math_dollars=True,
    math_latex=True,
    strikethrough=True,
    table=True,
)
_options = comrak.RenderOptions(escape=True, hardbreaks=True)
_typesetters = child_process.ChildPool("runs.chat.typesetter")


class TypesetPiece(NamedTuple):
    """A block of code or a formula, for the typesetter's process."""

    kind: Literal["code", "formula"]
    # The language of code; "inline" or "block" for a formula.
    style: str
    source: str


def render(text: str) -> SafeString:
    """Markdown as clean HTML. Images become links, so that showing an answer loads nothing."""
    text = storable(text).replace("\r\n", "\n").replace("\r", "\n")
    before, plain, after = markdown_limits.split(DISPLAYED.sub(_one_line, text))
    page = _markdown(before)
    if plain:
        page += f"<pre>{html.escape(plain.rstrip())}</pre>{_markdown(after)}"
    page = IMAGE.sub(lambda m: f'<a href="{m[1]}">{m[2] or m[1]}</a>', page)
    # A line break in a table has no Markdown, so models write the tag.
    page = CELL.sub(lambda cell: CELL_BREAK.sub(lambda m: m[1] or "<br>", cell[0]), page)
    return mark_safe(_cleaner.clean(_typeset(page)))


def python(code: str) -> SafeString:
    """Python code as a highlighted block."""
    fence = "`" * (max(map(len, re.findall("`+", code)), default=0) + 3)
    return render(f"{fence}python\n{code.strip()}\n{fence}")


def answer(text: str, urls: Mapping[int, str]) -> SafeString:
    """An answer, with a mark for each citation of these sources."""
    if not urls:
        return render(text)
    page = with_citations(render(citations.shielded(text, urls)), urls)
    return mark_safe(page.replace(f"[{citations.SHIELD}", "["))


def with_citations(page: SafeString, urls: Mapping[int, str]) -> SafeString:
    """Makes each of these numbers in brackets a mark, which opens its address if it has one."""

    def mark(match: re.Match[str]) -> str:
        number = match[2]
        if not number or int(number) not in urls:
            return match[0]
        url = urls[int(number)]
        if not url:
            return format_html('<span class="cite">{}</span>', number)
        label = _("Source %(number)s") % {"number": number}
        button = '<button class="cite" hx-get="{}" hx-target="#dialog" aria-label="{}">{}</button>'
        return format_html(button, url, label, number)

    return mark_safe(CITATION.sub(mark, page))


def _markdown(text: str) -> str:
    return comrak.markdown_to_html(text, _extensions, render_options=_options)


def _one_line(match: re.Match[str]) -> str:
    """A displayed formula on one line, as Markdown takes a line such as "- b" for a list."""
    code_fence, opening, formula, closing = match.groups()
    if code_fence:
        return match[0]
    return f"{opening}{' '.join(formula.split())}{closing}"


def _typeset(page: str) -> str:
    """Highlights the code and draws the formulas. What cannot be typeset is left as code."""
    pieces = {match[0]: _piece(match) for match in TYPESET.finditer(page)}
    if not pieces:
        return page
    wanted = [piece for piece in pieces.values() if len(piece.source) <= MAX_LENGTH[piece.kind]]
    done: dict[TypesetPiece, str] = {}
    reply = _typesetters.ask({"pieces": wanted}) if wanted else None
    if reply:
        done = dict(zip(wanted, reply["done"], strict=False))

    def replace(match: re.Match[str]) -> str:
        as_code = f"<code>{match['formula']}</code>" if match["display"] else match[0]
        return done.get(pieces[match[0]]) or as_code

    return TYPESET.sub(replace, page)


def _piece(match: re.Match[str]) -> TypesetPiece:
    if not match["display"]:
        return TypesetPiece("code", match["language"].lower()[:40], html.unescape(match["code"]))
    display = "block" if match["display"] == "display" else "inline"
    return TypesetPiece("formula", display, html.unescape(match["formula"]))
