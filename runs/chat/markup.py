"""A model's Markdown as HTML in which nothing can run or load."""

import html
import re
from collections.abc import Mapping
from functools import lru_cache

import comrak
import latex2mathml.converter
import nh3
import pygments
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from builder.text import storable

LONGEST_CODE = 50_000
LONGEST_FORMULA = 5000

# A formula on lines of its own, unless it is in a code block.
DISPLAYED = re.compile(
    r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)"
    r"|^([ \t]*(?:\$\$|\\\[))[ \t]*\n((?:[^\n]*\n){1,50}?)[ \t]*(\$\$|\\\])[ \t]*$",
    re.MULTILINE | re.DOTALL,
)
# comrak escapes all HTML in its input, so these match only what it wrote itself.
CODE = re.compile(r'<pre><code class="language-([^"]*)"[^>]*>([^<]*)</code></pre>')
MATH = re.compile(r'<span data-math-style="(inline|display)">([^<]*)</span>')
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


def render(text: str) -> SafeString:
    extensions, options = comrak.ExtensionOptions(), comrak.RenderOptions()
    extensions.table = extensions.strikethrough = extensions.autolink = True
    extensions.math_dollars = extensions.math_latex = extensions.cjk_friendly_emphasis = True
    options.escape = options.hardbreaks = True
    page = comrak.render_markdown(
        DISPLAYED.sub(_one_line, storable(text)), extensions, render_options=options
    )
    page = IMAGE.sub(lambda m: f'<a href="{m[1]}">{m[2] or m[1]}</a>', page)
    # A line break in a table has no Markdown, so models write the tag.
    page = CELL.sub(lambda cell: CELL_BREAK.sub(lambda m: m[1] or "<br>", cell[0]), page)
    return mark_safe(_cleaner.clean(CODE.sub(_highlighted, MATH.sub(_formula, page))))


def python(code: str) -> SafeString:
    fence = "`" * (max(map(len, re.findall("`+", code)), default=0) + 3)
    return render(f"{fence}python\n{code.strip()}\n{fence}")


def with_citations(page: SafeString, urls: Mapping[int, str]) -> SafeString:
    """Makes each of these numbers in brackets a mark, which opens its address if it has one."""

    def mark(match: re.Match[str]) -> str:
        if not match[2] or (url := urls.get(int(match[2]))) is None:
            return match[0]
        if not url:
            return format_html('<span class="cite">{}</span>', match[2])
        label = _("Source %(number)s") % {"number": match[2]}
        button = '<button class="cite" hx-get="{}" hx-target="#dialog" aria-label="{}">{}</button>'
        return format_html(button, url, label, match[2])

    return mark_safe(CITATION.sub(mark, page)) if urls else page


def _one_line(match: re.Match[str]) -> str:
    # Markdown would take a line such as "=" or "- b" for a heading or a list.
    return match[0] if match[1] else match[2] + " ".join(match[3].split()) + match[4]


def _highlighted(match: re.Match[str]) -> str:
    lexer = _lexer(match[1].lower()[:40])
    if not lexer or len(match[2]) > LONGEST_CODE:
        return match[0]
    formatter = HtmlFormatter(nowrap=True, classprefix="t-")
    return (
        f"<pre><code>{pygments.highlight(html.unescape(match[2]), lexer, formatter)}</code></pre>"
    )


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


def _formula(match: re.Match[str]) -> str:
    as_code = f"<code>{match[2]}</code>"
    if len(match[2]) > LONGEST_FORMULA:
        return as_code
    try:
        display = "block" if match[1] == "display" else "inline"
        return latex2mathml.converter.convert(html.unescape(match[2]), display=display)
    except Exception:  # Its errors have no common base, and half a formula raises many of them.
        return as_code
