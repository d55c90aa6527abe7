"""The terms that a text is indexed and searched by."""

import re
import unicodedata

import Stemmer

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
MAX_LENGTH = 64
# Indexed with each passage that is written in those scripts. No word gives this term.
UNSPACED_MARK = "_unspaced"


def terms(text: str) -> list[str]:
    """Stems of words; each character and each pair in Chinese; an id whole and in its parts."""
    plain = ACCENTS.sub("", normalize("NFKD", text).casefold())
    found: list[str] = []
    stem = Stemmer.Stemmer("english").stemWords
    for run, word in TOKEN.findall(GAP.sub("", normalize("NFC", plain))):
        if run:
            found += run
            found += map(str.__add__, run, run[1:])
        else:
            parts = re.split("[-_.]", word)
            found += [*stem(parts), word] if len(parts) > 1 else stem(parts)
    return [term[:MAX_LENGTH] for term in found]


def is_unspaced(text: str) -> bool:
    return len(re.findall(f"[{UNSPACED}]", text)) > len(text) / 5


def indexed(heading: str, text: str) -> str:
    return " ".join(terms(f"{heading}.\n{text}") + [UNSPACED_MARK] * is_unspaced(text))
