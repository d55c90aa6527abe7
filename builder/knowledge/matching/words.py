"""The words of a text as they are written, with the accents and endings that its terms lose."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from builder.knowledge.matching.languages import languages_of
from builder.knowledge.search_terms import ACCENTS, LETTERS, MAX_TERM_LENGTH
from builder.lib.unicode_forms import normalize

WORD = re.compile(LETTERS)
DIGIT = re.compile(r"\d")
HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]")
HAN_RUN = re.compile(f"{HAN.pattern}+")
CHINESE_RUN = re.compile("[\u3400-\u9fff，。、；：？！（）]+")
# For `bytes.translate`: lowers ASCII letters, and makes spaces of ASCII punctuation.
ASCII_TO_WORDS = bytes(
    ord(" ") if code < 128 and not chr(code).isalnum() else code for code in range(256)
).lower()
HIRAGANA = re.compile("[\u3041-\u3096]")
# Unicode does not take these apart, but people without the key type the plain letter.
STROKED_LETTERS = {"ı": "i", "ł": "l", "ø": "o", "đ": "d", "æ": "ae", "œ": "oe"}
MAX_FILE_WORDS = 100_000
# How much text is gathered before its words are taken out.
BATCH_LENGTH = 200_000


class TextWords(NamedTuple):
    """The different words and Chinese characters of a file, in the form that is stored."""

    # The languages that it may be in, with spaces between them.
    languages: str
    # With spaces between them.
    words: str
    # Without those of its Japanese passages.
    characters: str


class WordCollector:
    """Gathers the words of a file, passage by passage."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._characters: set[str] = set()
        self._texts: list[str] = []
        self._length = 0

    def add(self, text: str) -> None:
        self._texts.append(text)
        self._length += len(text)
        if self._length > BATCH_LENGTH:
            self._take_words()

    def finish(self) -> TextWords:
        self._take_words()
        languages = " ".join(languages_of(self._words))
        return TextWords(languages, " ".join(self._words), "".join(self._characters))

    def _take_words(self) -> None:
        if len(self._words) < MAX_FILE_WORDS:
            self._words.update(_different_words(" ".join(self._texts)))
        chinese = "".join(
            text for text in self._texts if not text.isascii() and not is_japanese(text)
        )
        if chinese:
            self._characters.update(_different_characters(chinese))
        self._texts = []
        self._length = 0


def _different_words(text: str) -> set[str]:
    """The set of `words(text)`, in a fraction of the time, as few words need its pattern."""
    if not text.isascii():
        text = CHINESE_RUN.sub(" ", text)
    pieces = set(text.encode(errors="replace").translate(ASCII_TO_WORDS).split())
    plain = {piece for piece in pieces if piece.isalpha() and len(piece) <= MAX_TERM_LENGTH}
    return {*b" ".join(plain).decode().split(), *words(b" ".join(pieces - plain).decode())}


def _different_characters(text: str) -> str:
    different = np.unique(code_points(text)).tobytes().decode("utf-32-le")
    return "".join(HAN_RUN.findall(normalize("NFKC", different)))


def words(text: str) -> list[str]:
    """A text's words in lower case, apart from those with digits and those of unspaced scripts."""
    return [
        word
        for word in WORD.findall(cleaned(text))
        if len(word) <= MAX_TERM_LENGTH and (word.isalpha() or not DIGIT.search(word))
    ]


def cleaned(text: str) -> str:
    """A text in lower case, without the marks that are no part of a letter."""
    if text.isascii():
        return text.lower()
    return ACCENTS.sub("", normalize("NFKC", text).lower())


def fold(text: str) -> str:
    """A text in lower case without its accents, as words are compared."""
    if text.isascii():
        return text
    text = normalize("NFC", ACCENTS.sub("", normalize("NFKD", text).casefold()))
    for letter, plain in STROKED_LETTERS.items():
        text = text.replace(letter, plain)
    return text


def shared_length(first: str, second: str) -> int:
    """How many letters two words start with alike."""
    for place, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return place
    return min(len(first), len(second))


def is_japanese(text: str) -> bool:
    """Whether a text has more hiragana than Chinese would, which may quote a name."""
    return len(HIRAGANA.findall(text)) > len(text) / 20


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
