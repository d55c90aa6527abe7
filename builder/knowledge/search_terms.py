"""The terms that a text is indexed and searched by."""

import re
import sys
import unicodedata
from importlib import import_module
from itertools import pairwise
from typing import Any

from builder.lib.unicode_forms import normalize

# Scripts written without spaces: Han, kana, Hangul, Thai.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f\uac00-\ud7af\u0e00-\u0e7f"
# The vowel signs of Hindi, Tamil and their kin, which \w does not match.
SIGNS = "".join(c for c in map(chr, range(0x900, 0xE00)) if unicodedata.category(c)[0] == "M")
LETTERS = rf"(?:[^\W_{UNSPACED}]+[{SIGNS}]*)++"
TOKEN = re.compile(rf"([{UNSPACED}]+)|({LETTERS}(?:[-_.]{LETTERS})*)")
# PDFs wrap and space such text in the middle of words.
GAP = re.compile(rf"(?<=[{UNSPACED}])\s+(?=[{UNSPACED}])")
# With the vowel points of Hebrew and Arabic, which are seldom typed.
ACCENTS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\u00ad\u200b-\u200d\ufeff]"
)
# People type 1200 for what a sheet shows as 1,200.
GROUPED_NUMBER = re.compile(r"(?<![\d,.])\d{1,3}(?:,\d{3})++(?!\d)")
MAX_TERM_LENGTH = 64
# Indexed with each passage that is written in those scripts. No word gives this term.
UNSPACED_MARK = "_unspaced"


def terms(text: str) -> list[str]:
    """A text's terms: stems of words, Chinese characters and pairs, and ids whole and in parts."""
    text = normalize("NFKD", text).casefold()
    if not text.isascii():
        text = GAP.sub("", normalize("NFC", ACCENTS.sub("", text)))
    stemmer = new_stemmer("english")
    result: list[str] = []
    for characters, word in TOKEN.findall(text):
        if characters:
            result.extend(characters)
            result.extend([first + second for first, second in pairwise(characters)])
        elif word.isalnum():
            result.append(stemmer.stemWord(word))
        else:
            word_parts = re.split("[-_.]", word)
            result.extend(stemmer.stemWords(word_parts))
            if len(word_parts) > 1:
                result.append(word)
    result.extend(number.replace(",", "") for number in GROUPED_NUMBER.findall(text))
    return [term[:MAX_TERM_LENGTH] for term in result]


def new_stemmer(language: str) -> Any:
    """A Snowball stemmer, which is not for two threads. The one in C lacks wheels for 3.15."""
    if sys.version_info >= (3, 15):
        module = import_module(f"snowballstemmer.{language}_stemmer")
        return getattr(module, f"{language.title()}Stemmer")()
    import Stemmer

    # Its cache costs more than it saves in one passage.
    return Stemmer.Stemmer(language, maxCacheSize=0)


def is_unspaced(text: str) -> bool:
    """Whether a text is written, for a good part, in a script without spaces."""
    return len(re.findall(f"[{UNSPACED}]", text)) > len(text) / 5


def passage_terms(heading: str, text: str) -> str:
    """What `Passage.terms` holds for a passage with this heading and text."""
    result = terms(f"{heading}.\n{text}")
    if is_unspaced(text):
        result.append(UNSPACED_MARK)
    return " ".join(result)
