"""Measuring and mending text that came from outside."""

import math
import re

import chardet
from django.utils.translation import gettext_lazy

# Right guesses at ten Chinese characters score 0.01; mixed or damaged text scores less.
MIN_CONFIDENCE = 0.003
UNCLEAR = gettext_lazy("Its encoding is not clear. Save it as UTF-8.")
JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\(.)")


def tokens(text: str) -> int:
    """An estimate on the high side: a token for 3.5 ASCII characters, for 2 letters of another
    alphabet, and for each Chinese character. These take 1, 2 and 3 bytes."""
    return math.ceil(token_fraction(text))


def token_fraction(text: str) -> float:
    """The estimate of `tokens` before rounding, to be summed over the pieces of a text."""
    if text.isascii():
        return len(text) / 3.5
    narrow = len(text.encode("ascii", "ignore"))
    wide = min(len(text.encode("utf-8", "surrogatepass")) - len(text), 2 * (len(text) - narrow))
    return narrow / 3.5 + wide / 2


def shorten(text: str, most_tokens: int) -> str:
    while (size := tokens(text)) > max(most_tokens, 0):
        text = text[: len(text) * max(most_tokens, 0) // size]
    return text


def storable(text: str) -> str:
    """Without the NULs and lone surrogates that databases and encoders refuse."""
    paired = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return paired.replace("\0", "")


def unescape_json(text: str, ascii_too: bool = False) -> str:
    """As escapes, Chinese costs several times the tokens, and nobody can read or find it.

    Without `ascii_too`, JSON stays valid.
    """

    def character(match: re.Match[str]) -> str:
        if match[1] and (ascii_too or int(match[1], 16) > 127):
            return chr(int(match[1], 16))
        plain = {"n": "\n", "t": "\t", "r": "", "/": "/", '"': '"'} if ascii_too else {}
        return plain.get(match[2], match[0])

    return JSON_ESCAPE.sub(character, text)


def decode(data: bytes, encoding: str = "") -> tuple[str, str]:
    """The text, with Unix line ends, and its encoding. Raises ValueError if that is not clear."""
    if not encoding:
        guess = chardet.detect(data, max_bytes=len(data) + 1, compat_names=False)
        if not guess["encoding"] or (data and guess["confidence"] < MIN_CONFIDENCE):
            raise ValueError(UNCLEAR)
        encoding = guess["encoding"]
    text = data.decode(encoding, "replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding
