"""Reads sitemaps: XML, gzipped XML, or a list of addresses."""

import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from lxml import etree

from builder.knowledge.sites import addresses, limits
from builder.knowledge.sites.client import Detour, SiteClient
from builder.knowledge.sites.outcomes import PageProblem

GZIP_MAGIC = b"\x1f\x8b"
XML_ROOT = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex)[\s>/]")
ADDRESS_LIST = re.compile(rb"(?:\s*+https?://\S++)++\s*")
HEAD_BYTES = 4096


class SitemapEntry(NamedTuple):
    url: str
    # Whether it is another sitemap, and not a page.
    is_sitemap: bool


def unpack(body: bytes) -> bytes | None:
    """The text of a sitemap, or None if this is something else, such as the home page."""
    if body.startswith(GZIP_MAGIC):
        try:
            body = zlib.decompressobj(wbits=31).decompress(body, limits.MAX_SITEMAP_BYTES)
        except zlib.error:
            return None
    body = body.removeprefix(b"\xef\xbb\xbf").lstrip()
    head = body[:HEAD_BYTES]
    is_xml = XML_ROOT.search(head) and b"<html" not in head.lower()
    if is_xml or ADDRESS_LIST.fullmatch(body):
        return body
    return None


def entries(sitemap: bytes) -> Iterator[SitemapEntry]:
    """What an unpacked sitemap lists, as far as it can be read."""
    if not sitemap.startswith(b"<"):
        for line in io.BytesIO(sitemap):
            if line.strip():
                yield SitemapEntry(line.strip().decode(errors="replace"), is_sitemap=False)
        return
    # Sitemaps that were written by hand leave "&" bare, and the parser would drop what follows.
    if b"<![CDATA[" not in sitemap:
        sitemap = re.sub(rb"&(?!#?\w+;)", b"&amp;", sitemap)
    elements = etree.iterparse(
        io.BytesIO(sitemap), tag=("{*}url", "{*}sitemap"), recover=True, resolve_entities=False
    )
    with suppress(etree.XMLSyntaxError):
        for _event, element in elements:
            url = (element.findtext("{*}loc") or "").strip()
            if url:
                yield SitemapEntry(url, is_sitemap=element.tag.endswith("sitemap"))
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]


def pages_in(
    client: SiteClient,
    site_url: str,
    sitemap_urls: list[str],
    on_failure: Callable[[str], None],
    first: bytes | None = None,
) -> Iterator[str]:
    """The pages that these sitemaps and their children list. Each is read once.

    `first` is the text of the first, if it has been fetched already.
    """
    waiting = list(dict.fromkeys(sitemap_urls))[: limits.MAX_SITEMAPS]
    for url in waiting:
        sitemap = first or _fetch(client, site_url, url)
        first = None
        if not sitemap:
            on_failure(url)
            continue
        for entry in entries(sitemap):
            address = addresses.clean(entry.url, url)
            if not entry.is_sitemap:
                yield address
            elif address and address not in waiting:
                if len(waiting) < limits.MAX_SITEMAPS:
                    waiting.append(address)
                else:
                    on_failure(address)


def _fetch(client: SiteClient, site_url: str, url: str) -> bytes | None:
    def is_on_site(address: str) -> bool:
        return addresses.is_same_site(address, site_url)

    if not is_on_site(url):
        return None
    try:
        reply = client.get(url, is_on_site, max_bytes=limits.MAX_SITEMAP_BYTES).reply
    except (PageProblem, Detour):
        return None
    return unpack(reply.body) if reply.status == 200 else None
