"""The addresses of sites and their pages, as people read them."""

import re
from contextlib import suppress
from urllib.parse import unquote

WEB_ADDRESS = re.compile(r"(?i)https?://([^/?#]*)(.*)", re.DOTALL)
# A run of percent-encoded bytes that are not ASCII.
ENCODED_TEXT = re.compile(r"(?i)(?:%[89a-f][0-9a-f])+")


def is_web_address(url: str) -> bool:
    return bool(WEB_ADDRESS.match(url))


def readable(url: str) -> str:
    """An address without its scheme and last slash, and with Chinese and the like decoded."""
    match = WEB_ADDRESS.match(url)
    if not match:
        return url
    host, rest = match.groups()
    return host.lower() + decoded(rest).removesuffix("/")


def decoded(text: str) -> str:
    """A text with its percent-encoded letters decoded. What is invisible stays encoded."""
    return ENCODED_TEXT.sub(_decoded_run, text)


def _decoded_run(match: re.Match[str]) -> str:
    with suppress(UnicodeDecodeError):
        text = unquote(match[0], errors="strict")
        if text.isprintable():
            return text
    return match[0]
