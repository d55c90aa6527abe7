"""Asks the search service that the admin has set up."""

import html
import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode, urlsplit

from django.utils.translation import gettext as _

from builder.lib import outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from builder.lib.text import storable

BRAVE_URL = "https://api.search.brave.com"
MAX_RESULTS = 8


@dataclass(frozen=True)
class WebPage:
    """One result of a search."""

    title: str
    url: str
    excerpt: str


@dataclass(frozen=True)
class SearchService:
    """A SearXNG server or Brave's API."""

    kind: str
    url: str
    key: str = field(repr=False)

    async def search(self, query: str) -> list[WebPage]:
        if self.kind == "brave":
            fields = {"q": " ".join(query.split()[:50])[:400], "count": MAX_RESULTS}
            path = "/res/v1/web/search"
            credential = Credential({"X-Subscription-Token": self.key})
        else:
            # In SearXNG, a word that starts with !! sends the caller on to another site.
            fields = {"q": re.sub(r"(?<!\S)!+", "", query[:1000]), "format": "json"}
            path = "/search"
            credential = Credential()
        url = f"{self.url}{path}?{urlencode(fields)}"
        request = outbound.OutboundRequest("GET", url, headers={"Accept": "application/json"})
        # The admin chose this host, so it may be a private one.
        reply = await outbound.fetch(request, AllowedHosts([urlsplit(self.url).netloc]), credential)
        if reply.status == 403 and self.kind == "searxng":
            raise outbound.RequestFailed(
                _("SearXNG refused. Add json to search.formats in its settings.yml.")
            )
        # Its limiter passes only browsers, and even from those only four JSON searches an hour.
        if reply.status == 429 and self.kind == "searxng":
            raise outbound.RequestFailed(
                _(
                    "SearXNG's limiter refused. In its limiter.toml, add this server's IP address "
                    "to pass_ip under [botdetection.ip_lists]. Or, if only you use that SearXNG, "
                    "set server.limiter and server.public_instance to false in its settings.yml."
                )
            )
        if reply.status != 200:
            why = f"HTTP {reply.status}: {credential.redact(reply.text)[:300]}"
            raise outbound.RequestFailed(
                _("The search service refused (%(why)s).") % {"why": storable(why)}
            )
        try:
            return self._pages(json.loads(reply.body))
        except (ValueError, TypeError, LookupError, AttributeError):
            raise outbound.RequestFailed(_("The reply is not that of a search service.")) from None

    def _pages(self, reply: dict[str, Any]) -> list[WebPage]:
        read = _brave_pages if self.kind == "brave" else _searxng_pages
        pages = [page for page in read(reply) if str(page.url).startswith(("http://", "https://"))]
        return [
            WebPage(
                title=storable(page.title or page.url)[:200],
                url=storable(page.url),
                excerpt=storable(page.excerpt)[:1000],
            )
            for page in pages
        ][:MAX_RESULTS]


def _brave_pages(reply: dict[str, Any]) -> list[WebPage]:
    return [
        WebPage(_untagged(row["title"]), row["url"], _untagged(row.get("description") or ""))
        for row in (reply.get("web") or {}).get("results", [])
    ]


def _searxng_pages(reply: dict[str, Any]) -> list[WebPage]:
    rows = reply["results"]
    pages = [WebPage(row.get("title"), row.get("url"), row.get("content") or "") for row in rows]
    if not pages and reply.get("unresponsive_engines"):
        raise outbound.RequestFailed(_("SearXNG's engines did not answer. Try again later."))
    return pages


def _untagged(text: str) -> str:
    return html.unescape(re.sub("</?strong>", "", text))
