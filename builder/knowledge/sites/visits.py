"""Fetches one address and says what is there: a page, a document, or no change."""

import base64
import mimetypes
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

from builder.knowledge import formats
from builder.knowledge.sites import addresses, boundary, diagnosis, limits
from builder.knowledge.sites.client import AGENT, Detour, Landing, SiteClient
from builder.knowledge.sites.outcomes import PageProblem
from builder.knowledge.sites.parsed_page import ParsedPage
from builder.lib.child_process import ChildProcess
from builder.lib.outbound import OutboundResponse

PARSE_SECONDS = 60
HTML_TYPES = ("text/html", "application/xhtml+xml")
HTML_START = re.compile(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)")
# The header that each validator is sent back in.
CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
# In X-Robots-Tag, the name of a robot that the rules after it are for.
ROBOT_NAME = re.compile(r"(?!max-|unavailable_after)([\w-]+):\s*")


@dataclass(frozen=True)
class Visit:
    """What an address gave, where its redirects ended."""

    reply: OutboundResponse
    is_permanent: bool
    # None for a document, and for a reply that says "not modified".
    page: ParsedPage | None = None

    @property
    def url(self) -> str:
        return self.reply.url

    @property
    def is_unchanged(self) -> bool:
        return self.reply.status == 304

    @property
    def validators(self) -> dict[str, str]:
        """The headers that make the next request for it conditional."""
        found = {sent: self.reply.headers.get(name, "") for name, sent in CONDITIONS.items()}
        return {name: value for name, value in found.items() if value and value.isascii()}

    def forbids(self, rule: str) -> bool:
        """Whether its headers or its tags have this rule for robots, such as "noindex"."""
        rules = re.split(r"[,\s]+", self.page.robots.lower()) if self.page else []
        is_for_us = True
        for each in self.reply.headers.get("x-robots-tag", "").lower().split(","):
            each = each.strip()
            if name := ROBOT_NAME.match(each):
                is_for_us = name[1] == AGENT.lower()
                each = each[name.end() :]
            if is_for_us:
                rules.append(each)
        return rule in rules or "none" in rules

    @property
    def links(self) -> list[str]:
        return self.page.links if self.page and not self.forbids("nofollow") else []

    @property
    def document_links(self) -> list[str]:
        return [url for url in map(addresses.clean, self.links) if boundary.is_document(url)]

    @property
    def document_suffix(self) -> str:
        """The suffix to read it by if it is a document, by its media type or else its address."""
        by_type = mimetypes.guess_extension(self.reply.content_type) or ""
        by_address = addresses.suffix_of(self.url)
        if formats.READERS.get(by_address) in boundary.DOCUMENT_READERS:
            return by_address
        if formats.READERS.get(by_type) in boundary.DOCUMENT_READERS:
            return by_type
        return by_address if by_address in boundary.TEXT_SUFFIXES else ""


class PageFetcher:
    """Makes visits. Close it afterwards, as it keeps a process to parse pages in."""

    def __init__(self, client: SiteClient, keep_alive: Callable[[], None]) -> None:
        self._client = client
        self._keep_alive = keep_alive
        self._child: ChildProcess | None = None

    def visit(
        self,
        url: str,
        may_follow: Callable[[str], bool],
        validators: dict[str, str] | None = None,
    ) -> Visit:
        """Raises PageProblem, or Detour for a redirect that is not to be followed."""
        visit = self._read(self._client.get(url, may_follow, validators), bool(validators))
        target = addresses.clean(visit.page.moved_to) if visit.page else ""
        if target and target != visit.url:
            if not may_follow(target):
                raise Detour(target, visit.is_permanent)
            landing = self._client.get(target, may_follow)
            visit = self._read(replace(landing, is_permanent=visit.is_permanent), False)
        if visit.page:
            diagnosis.check(visit.page, visit.url)
            is_sent_to_sign_in = not visit.is_permanent and diagnosis.is_sign_in_address(visit.url)
            if is_sent_to_sign_in and not diagnosis.is_sign_in_address(url):
                raise PageProblem("sign_in")
        return visit

    def close(self) -> None:
        if self._child:
            self._child.close()
            self._child = None

    def _read(self, landing: Landing, is_conditional: bool) -> Visit:
        reply = landing.reply
        if reply.status == 304 and is_conditional:
            return Visit(reply, landing.is_permanent)
        if reply.status in (404, 410):
            if not landing.is_permanent:
                raise Detour(reply.url, is_permanent=False)
            raise PageProblem("missing")
        if reply.status == 401:
            raise PageProblem("sign_in")
        if reply.headers.get("cf-mitigated") == "challenge":
            raise PageProblem("bot_check")
        if reply.status not in (200, 203):
            raise PageProblem("status", reply.status)
        if not _is_html(reply):
            if reply.cut:
                raise PageProblem("too_large", limits.MAX_FILE_BYTES // 2**20)
            return Visit(reply, landing.is_permanent)
        if len(reply.body) > limits.MAX_PAGE_BYTES:
            raise PageProblem("too_large", limits.MAX_PAGE_BYTES // 2**20)
        return Visit(reply, landing.is_permanent, self._parse(reply))

    def _parse(self, reply: OutboundResponse) -> ParsedPage:
        self._child = self._child or ChildProcess("builder.knowledge.sites.page_process")
        body = base64.b64encode(reply.body).decode()
        self._child.tell({"body": body, "charset": reply.charset, "url": reply.url})
        # Each second of silence is an empty message.
        for message in islice(self._child, PARSE_SECONDS):
            if message.get("page"):
                return ParsedPage(**message["page"])
            if message:
                raise PageProblem("unreadable")
            self._keep_alive()
        self.close()
        raise PageProblem("unreadable")


def _is_html(reply: OutboundResponse) -> bool:
    if reply.body.startswith((b"%PDF-", b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
        return False
    if reply.content_type in HTML_TYPES:
        return not re.search(rb"<(urlset|sitemapindex)\s", reply.body[:200])
    return bool(HTML_START.match(reply.body))


def problem_of(detour: Detour) -> PageProblem:
    """What a redirect that was not followed says of the page."""
    if diagnosis.is_sign_in_address(detour.url):
        return PageProblem("sign_in")
    return PageProblem("moved" if detour.is_permanent else "detour", detour.url)
