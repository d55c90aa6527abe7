"""Unicode normalisation whose work stays in line with the length of the text."""

import unicodedata
from typing import Literal

import regex

# Python sorts each run of combining marks in quadratic time, and holds every thread meanwhile.
# No language has a run of 30. The two half-width kana marks become combining ones.
MARK = r"[\p{M}\uff9e\uff9f]"
LONG_RUN = regex.compile(rf"{MARK}{{30}}(?={MARK})")
# This character is invisible, and marks are not sorted across it.
GRAPHEME_JOINER = "\u034f"


def normalize(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """As `unicodedata.normalize`, with long runs of combining marks broken up first."""
    if text.isascii():
        return text
    return unicodedata.normalize(form, LONG_RUN.sub(rf"\g<0>{GRAPHEME_JOINER}", text))
