"""What a builder says of a site, as one validated value: in a form and in gpt.yaml alike."""

import re
from typing import Literal, Self
from urllib.parse import urlsplit

from django.utils.translation import gettext as _
from pydantic import BaseModel, Field, ValidationInfo, field_validator

from builder.knowledge.models import Site
from builder.knowledge.sites import limits

# A host that seldom has HTTPS: an IP address, a name with no dot, or one with a port of its own.
PLAIN_HOST = re.compile(r"([\d.]+|[\w-]+|[\w.-]+:(?!8?443\b)\d+)(/|$)")
BETWEEN_PATHS = re.compile(r"[,;]\s+|[，；、]|[,;\s](?=/|https?://)")


class SiteSettings(BaseModel, extra="forbid"):
    url: str = Field(max_length=limits.MAX_ADDRESS_LENGTH)
    # Paths such as "/help/", in which "*" stands for anything.
    include: list[str] = []
    exclude: list[str] = []
    refresh: Literal["daily", "weekly", "manual"] = "daily"
    max_pages: int = Field(limits.DEFAULT_PAGES, ge=1, le=limits.MAX_PAGES)

    @classmethod
    def of(cls, site: Site) -> Self:
        return cls.model_validate(site, from_attributes=True)

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        url = url.strip().partition("#")[0]
        if "://" not in url:
            url = f"http://{url}" if PLAIN_HOST.match(url) else f"https://{url}"
        message = _("Give a web address, such as https://example.com/help.")
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            raise ValueError(message) from None
        if not (is_valid and url.isprintable()) or " " in parts.netloc:
            raise ValueError(message)
        if "@" in parts.netloc:
            raise ValueError(_("Answers link to these pages, so the address can have no password."))
        return url

    @field_validator("include", "exclude")
    @classmethod
    def _paths(cls, lines: list[str], info: ValidationInfo) -> list[str]:
        host = urlsplit(info.data.get("url", "")).netloc
        pieces = [piece.strip() for line in lines for piece in BETWEEN_PATHS.split(line)]
        paths = [_path_in(piece, host) for piece in pieces if piece]
        if len(paths) > limits.MAX_PATHS:
            raise ValueError(_("Give at most %(limit)s paths.") % {"limit": limits.MAX_PATHS})
        if any(len(path) > limits.MAX_ADDRESS_LENGTH or not path.isprintable() for path in paths):
            raise ValueError(_("Give one path on each line, such as /help/archive."))
        return list(dict.fromkeys(paths))


def _path_in(line: str, host: str) -> str:
    """A path, which people also give as a whole address."""
    if "://" in line:
        return "/" + line.partition("://")[2].partition("/")[2]
    first, _slash, rest = line.partition("/")
    if first and first.lower().removeprefix("www.") == host.lower().removeprefix("www."):
        return f"/{rest}"
    return line
