"""A child process that turns code into highlighted HTML, and formulas into MathML.

A lexer's patterns and a formula's macros can take for ever on a few lines.
"""

import re
from contextlib import suppress
from functools import lru_cache
from xml.etree.ElementTree import tostring

import latex2mathml.converter
import pygments
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from builder.lib import child_process

# Processor time for all the pieces of one text.
MIN_SECONDS = 0.3
SECONDS_A_CHARACTER = 0.00003
MAX_SECONDS = 2
MAX_LANGUAGES = 30
MAX_GIGABYTES = 1
MAX_MATHML_LENGTH = 200_000
# The converter writes its symbols as entities, which then get escaped like any other text.
ESCAPED_ENTITY = re.compile(r"&amp;(#?\w+;)")

_formatter = HtmlFormatter(nowrap=True, classprefix="t-")


def typeset(pieces: list[list[str]]) -> list[str]:
    """The HTML of each piece, or "" for one that fails. It ends early if time runs out."""
    languages = dict.fromkeys(style for kind, style, _ in pieces if kind == "code")
    # Loading a lexer is slow only once, so it is not counted.
    lexers = {language: _lexer(language) for language in list(languages)[:MAX_LANGUAGES]}
    seconds = MIN_SECONDS + SECONDS_A_CHARACTER * sum(len(source) for *_, source in pieces)
    done = []
    with suppress(child_process.ChildTimeout), child_process.time_limit(min(seconds, MAX_SECONDS)):
        for kind, style, source in pieces:
            try:
                if kind == "code":
                    done.append(_code(source, lexers.get(style)))
                else:
                    done.append(_formula(source, style))
            except Exception:  # Half a formula raises many errors, which have no common base.
                done.append("")
    return done


def _code(source: str, lexer: Lexer | None) -> str:
    if not lexer:
        return ""
    return f"<pre><code>{pygments.highlight(source, lexer, _formatter)}</code></pre>"


def _formula(source: str, display: str) -> str:
    # Its `convert` would leave tags inside \text{} unescaped.
    tree = latex2mathml.converter.convert_to_element(source, display=display)
    mathml = ESCAPED_ENTITY.sub(r"&\1", tostring(tree, encoding="unicode"))
    return mathml if len(mathml) <= MAX_MATHML_LENGTH else ""


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


def main() -> None:
    orders, send = child_process.connect_to_parent()
    child_process.limit_memory(MAX_GIGABYTES)
    for order in orders:
        send(done=typeset(order["pieces"]))


if __name__ == "__main__":
    main()
