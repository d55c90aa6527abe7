"""Measuring and mending text that came from outside."""

import json
import math
import re

import chardet
from django.utils.translation import gettext_lazy

# Right guesses at ten Chinese characters score 0.01; mixed or damaged text scores less.
MIN_CONFIDENCE = 0.003
# Given every encoding, chardet takes a short text from Windows for DOS, Mac or ISO.
USUAL_ENCODINGS = chardet.EncodingEra.MODERN_WEB
# It follows a page's own declaration only if that names one of those that it is given.
PAGE_ENCODINGS = USUAL_ENCODINGS | chardet.EncodingEra.LEGACY_ISO
UNCLEAR_ENCODING = gettext_lazy("Its encoding is not clear. Save it as UTF-8.")
JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\(.)")
# What the character after a backslash stands for.
SHORT_ESCAPES = {"n": "\n", "t": "\t", "r": "", "/": "/", '"': '"'}
ASCII_CHARACTERS_PER_TOKEN = 3.5


def tokens(text: str) -> int:
    """An estimate, on the high side, of how many tokens a text has.

    It counts a token for 3.5 ASCII characters, for 2 letters of another alphabet, and for each
    Chinese character. These take 1, 2 and 3 bytes.
    """
    return math.ceil(token_fraction(text))


def token_fraction(text: str) -> float:
    """The estimate of `tokens` before rounding, to be summed over the pieces of a text."""
    if text.isascii():
        return len(text) / ASCII_CHARACTERS_PER_TOKEN
    ascii_count = len(text.encode("ascii", "ignore"))
    other_count = len(text) - ascii_count
    # Each byte after a character's first is half a token, up to a token for each on average.
    extra_bytes = len(text.encode("utf-8", "surrogatepass")) - len(text)
    return ascii_count / ASCII_CHARACTERS_PER_TOKEN + min(extra_bytes, 2 * other_count) / 2


def truncate_to_tokens(text: str, max_tokens: int) -> str:
    """The start of a text, cut so that its estimate is at most `max_tokens`."""
    max_tokens = max(max_tokens, 0)
    while (size := tokens(text)) > max_tokens:
        text = text[: len(text) * max_tokens // size]
    return text


def storable(text: str) -> str:
    """The text without the NULs and lone surrogates that databases and encoders refuse."""
    paired = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return paired.replace("\0", "")


def is_storable_json(json_text: str) -> bool:
    """Whether JSON that was written with `ensure_ascii=False` can be stored unchanged."""
    return storable(json_text) == json_text and "\\u0000" not in json_text


def unescape_json(text: str, ascii_too: bool = False) -> str:
    """JSON text with its escapes turned into characters.

    As escapes, Chinese costs several times the tokens, and nobody can read or find it. Without
    `ascii_too`, the JSON stays valid.
    """

    def character(match: re.Match[str]) -> str:
        escape = match[0]
        hex_digits, letter = match.groups()
        if hex_digits:
            code = int(hex_digits, 16)
            if ascii_too or code > 127:
                return chr(code)
        elif ascii_too:
            return SHORT_ESCAPES.get(letter, escape)
        return escape

    return JSON_ESCAPE.sub(character, text)


def decode(
    data: bytes, encoding: str = "", era: chardet.EncodingEra = USUAL_ENCODINGS
) -> tuple[str, str]:
    """The text, with Unix line ends, and its encoding. Raises ValueError if that is not clear."""
    if not encoding:
        guess = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, compat_names=False)
        if not guess["encoding"] or (data and guess["confidence"] < MIN_CONFIDENCE):
            raise ValueError(UNCLEAR_ENCODING)
        encoding = guess["encoding"]
    text = data.decode(encoding, "replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding


def json_as_text(value: object) -> str:
    """A JSON value for people or models to read: a string as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)
