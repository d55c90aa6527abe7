"""Measuring and mending text that came from outside."""

import math


def tokens(text: str) -> int:
    """An estimate on the high side: a token for 3.5 ASCII characters, and for each other one."""
    narrow = len(text.encode("ascii", "ignore"))
    return math.ceil(narrow / 3.5) + len(text) - narrow


def shorten(text: str, most_tokens: int) -> str:
    while (size := tokens(text)) > max(most_tokens, 0):
        text = text[: len(text) * max(most_tokens, 0) // size]
    return text


def storable(text: str) -> str:
    """Without the NULs and lone surrogates that databases and encoders refuse."""
    paired = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return paired.replace("\0", "")
