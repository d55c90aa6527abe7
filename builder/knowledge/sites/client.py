"""Fetches a site's addresses gently, as its robots.txt and its replies ask."""

import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass, field

from django.conf import settings
from django.utils.http import parse_http_date_safe
from protego import Protego

from builder.knowledge.sites import addresses, limits
from builder.knowledge.sites.outcomes import CrawlFailed, PageProblem
from builder.lib import database, event_loop, outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.outbound import OutboundResponse

AGENT = outbound.HEADERS["User-Agent"]
ACCEPT = "text/html, */*;q=0.8"
TIMEOUT_SECONDS = 60
REDIRECTS = (301, 302, 303, 307, 308)
PERMANENT_REDIRECTS = (301, 308)
# RFC 9309 asks that at least this much of a robots.txt be read.
MAX_ROBOTS_BYTES = 500 * 2**10
# A longer wait is spent with no worker and no lease.
MAX_SLEEP_SECONDS = 10
MAX_WAIT_SECONDS = 3600
# How often in a row a server may ask for fewer requests, before that address is given up.
MAX_REFUSALS = 4
FIRST_BACKOFF_SECONDS = 5
MAX_BACKOFF_PAUSE_SECONDS = 8

_lock = threading.Lock()
# When each host may next be asked, so that two sites on it do not double the rate.
_next_request_at: dict[str, float] = {}


class CrawlPostponed(Exception):
    """The site has asked to be left alone for this long."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self.seconds = seconds


@dataclass
class Manners:
    """What a site has asked of this crawl so far. It is stored when the crawl pauses."""

    # Each origin's robots.txt.
    robots: dict[str, str] = field(default_factory=dict)
    # The least time between requests, since the site asked for fewer.
    pause: float = 0
    refusals: int = 0


@dataclass(frozen=True)
class Landing:
    """The reply at the end of an address's redirects."""

    reply: OutboundResponse
    # Whether each of those was permanent.
    is_permanent: bool


class Detour(Exception):
    """A redirect leads to an address that is not to be fetched."""

    def __init__(self, url: str, is_permanent: bool) -> None:
        super().__init__(url)
        self.url = url
        self.is_permanent = is_permanent


class SiteClient:
    """One request at a time. `keep_alive` is called at least once a second while it waits."""

    def __init__(
        self, allowed: AllowedHosts, manners: Manners, keep_alive: Callable[[], None]
    ) -> None:
        self._allowed = allowed
        self._manners = manners
        self._keep_alive = keep_alive
        self._rules: dict[str, Protego] = {}

    def get(
        self,
        url: str,
        may_follow: Callable[[str], bool],
        headers: dict[str, str] | None = None,
        max_bytes: int = limits.MAX_FILE_BYTES,
        obeys_robots: bool = True,
    ) -> Landing:
        """Fetches an address, and judges each redirect. Raises PageProblem or Detour."""
        first_key = addresses.key_of(url)
        is_permanent = True
        for _hop in range(outbound.MAX_REDIRECTS + 1):
            if obeys_robots and not self._rules_at(url).can_fetch(url, AGENT):
                if is_permanent:
                    raise PageProblem("robots")
                raise Detour(url, is_permanent)
            # Another page's "not modified" would say nothing of this one.
            sent = headers if headers and addresses.key_of(url) == first_key else {}
            reply = self._request(url, sent, max_bytes)
            if reply.status not in REDIRECTS or "location" not in reply.headers:
                return Landing(reply, is_permanent)
            is_permanent = is_permanent and reply.status in PERMANENT_REDIRECTS
            url = addresses.clean(reply.headers["location"], url)
            if not url:
                raise PageProblem("status", reply.status)
            if not may_follow(url):
                raise Detour(url, is_permanent)
        raise PageProblem("redirects")

    def sitemaps_named_at(self, url: str) -> list[str]:
        """The sitemaps in the robots.txt of this address's origin."""
        return list(self._rules_at(url).sitemaps)

    def _rules_at(self, url: str) -> Protego:
        origin = addresses.origin_of(url)
        if origin not in self._rules:
            if origin not in self._manners.robots:
                self._manners.robots[origin] = self._fetch_robots(origin)
            self._rules[origin] = Protego.parse(self._manners.robots[origin])
        return self._rules[origin]

    def _fetch_robots(self, origin: str) -> str:
        """An origin's rules. As RFC 9309 has it, a 4xx allows all and a 5xx nothing."""
        try:
            reply = self.get(
                f"{origin}/robots.txt",
                may_follow=lambda url: addresses.is_same_site(url, origin),
                max_bytes=MAX_ROBOTS_BYTES,
                obeys_robots=False,
            ).reply
        except Detour:
            return ""
        except PageProblem as error:
            if error.problem == "redirects":
                return ""
            raise
        if reply.status >= 500:
            raise PageProblem("no_robots", reply.status)
        if reply.status != 200:
            return ""
        return reply.body.decode("utf-8-sig", "replace").replace("\0", "")

    def _request(self, url: str, headers: dict[str, str], max_bytes: int) -> OutboundResponse:
        """One reply, after as many waits as the server asks for, within reason."""
        request = outbound.OutboundRequest(
            "GET", url, headers={"Accept": ACCEPT} | headers, follow=False
        )
        while True:
            self._await_turn(url)
            reply = self._send(request, max_bytes)
            if not (reply.status == 429 or (reply.status == 503 and _retry_after(reply))):
                self._manners.refusals = 0
                return reply
            self._back_off(reply)

    def _send(self, request: outbound.OutboundRequest, max_bytes: int) -> OutboundResponse:
        fetch = outbound.fetch(request, self._allowed, None, max_bytes, TIMEOUT_SECONDS)
        call = event_loop.submit(fetch)
        try:
            while wait([call], timeout=1).not_done:
                self._keep_alive()
                database.release_connection()
            return call.result()
        except outbound.RequestFailed as error:
            raise PageProblem("unreachable", error) from None
        finally:
            call.cancel()

    def _back_off(self, reply: OutboundResponse) -> None:
        manners = self._manners
        seconds = _retry_after(reply) or FIRST_BACKOFF_SECONDS * 2**manners.refusals
        if seconds > MAX_WAIT_SECONDS:
            raise CrawlFailed("busy")
        manners.refusals += 1
        manners.pause = min(2 * max(manners.pause, settings.CRAWL_PAUSE), MAX_BACKOFF_PAUSE_SECONDS)
        if manners.refusals > MAX_REFUSALS:
            manners.refusals = 0
            raise PageProblem("busy")
        if seconds > MAX_SLEEP_SECONDS:
            raise CrawlPostponed(seconds)
        self._sleep_until(time.monotonic() + seconds)

    def _await_turn(self, url: str) -> None:
        origin = addresses.origin_of(url)
        rules = self._rules.get(origin)
        asked = (rules.crawl_delay(AGENT) if rules else None) or 0
        asked = min(asked, limits.MAX_CRAWL_DELAY_SECONDS)
        pause = max(settings.CRAWL_PAUSE, self._manners.pause, asked)
        with _lock:
            turn_at = max(time.monotonic(), _next_request_at.get(origin, 0))
            _next_request_at[origin] = turn_at + pause
        self._sleep_until(turn_at)

    def _sleep_until(self, moment: float) -> None:
        while (seconds := moment - time.monotonic()) > 0:
            self._keep_alive()
            database.release_connection()
            time.sleep(min(seconds, 1))


def _retry_after(reply: OutboundResponse) -> float:
    """The seconds that a reply asks to wait, or 0 if it does not say."""
    value = reply.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value):
        return max(float(value), 0.1)
    moment = parse_http_date_safe(value)
    if moment is None:
        return 0
    return max(moment - time.time(), 1)
