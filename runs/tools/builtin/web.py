"""Searching the web, and reading its pages."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from builder.functions.models import PrivateHost, Services
from builder.knowledge import formats, ingest, web
from builder.knowledge.parts import File
from builder.knowledge.problems import UnreadableFile, explain
from builder.lib import outbound
from builder.lib.database import in_thread
from builder.lib.text import storable, tokens
from runs.tools.base import SourceData, Tool, ToolContext, ToolResult, define_tool

MAX_BYTES = 20 * 2**20
READING_SECONDS = 60
PART_TOKENS = 6000
LINKS_SHOWN = 60
ADDRESS = re.compile(
    r"(?:https?://|(?<![\w./@-])(?=[a-z0-9-]+\.[a-z]))[^\s<>\"`，。；：！？、（）“”]+",
    re.ASCII | re.IGNORECASE,
)
# As far as a bracket that closes one opened before the address.
BALANCED = re.compile(r"(?:[^()\[\]]|\([^()]*\)|\[[^\[\]]*\])*")
NOT_GIVEN = (
    "Not opened. You can open only an address that the user wrote, or that a search or a page "
    "gave, exactly as it was given."
)

SEARCH = define_tool("web_search", "Search the web.", query=(str, ""))
BROWSE = define_tool(
    "browse",
    "Read a web page whose address the user, a search or another page has given.",
    url=(str, ""),
    part=(int | None, "To read on in a long page: 2, 3 and so on."),
)

_readers = threading.Semaphore(4)


def search_tools(setting: ToolContext) -> list[Tool]:
    if not (engine := Services.get().engine):
        return []

    async def run(arguments: dict[str, Any]) -> ToolResult:
        try:
            pages = await engine.search(arguments["query"])
        except outbound.RequestFailed as error:
            return ToolResult(text=str(error), failed=True)
        found = [SourceData(name=page.title, url=page.url, text=page.excerpt) for page in pages]
        text = "" if found else "Nothing was found. Other words may find more."
        return ToolResult(text=text, found=found, links=[page.url for page in pages])

    return [Tool(SEARCH, run)]


def browse_tools(setting: ToolContext) -> list[Tool]:
    allowed = PrivateHost.objects.open_to_browse()

    async def run(arguments: dict[str, Any]) -> ToolResult:
        # Text on a page could tell the model to put what it knows into an address of its own.
        given = {_key(url): url for url in await in_thread(setting.conversation.addresses)}
        if not (url := given.get(_key(arguments["url"]))):
            return ToolResult(text=NOT_GIVEN, failed=True)
        request = outbound.OutboundRequest("GET", url, headers={"Accept": "text/html, */*;q=0.8"})
        try:
            reply = await outbound.fetch(request, allowed, None, MAX_BYTES)
            if reply.status >= 300:
                return ToolResult(text=f"HTTP {reply.status}", failed=True)
            if reply.cut:
                raise UnreadableFile("too_large", MAX_BYTES // 2**20)
            return await in_thread(partial(_read, reply, int(arguments.get("part", 1))))
        except outbound.RequestFailed as error:
            return ToolResult(text=str(error), failed=True)
        except UnreadableFile as error:
            return ToolResult(text=explain(error.problem, error.detail), failed=True)

    return [Tool(BROWSE, run)]


def addresses_in(text: str) -> Iterator[str]:
    """Where one ends is not always clear, so it gives each reading."""
    for match in ADDRESS.finditer(text.replace("](", "] (")):
        url = match[0] if re.match("(?i)https?://", match[0]) else f"https://{match[0]}"
        yield from {
            url,
            url.rstrip(".,;:!?'*"),
            BALANCED.findall(url)[0],
            re.split(r"[)\]]|[^\0-\x7f]", url)[0].rstrip(".,;:!?'*"),
        }


def _key(url: str) -> str:
    """The address is fetched as it was given, so the model's spelling carries nothing out."""
    with suppress(ValueError):
        parts = urlsplit(url.strip() if "://" in url else f"//{url.strip()}")
        return unquote(f"{parts.netloc.lower()}{parts.path.rstrip('/')}?{parts.query}")
    return ""


def _read(reply: outbound.OutboundResponse, part: int) -> ToolResult:
    name, texts, at, more = web.name_of(reply), [], 0, False
    with _readers, TemporaryDirectory() as folder:
        file = File(Path(folder, "page"), formats.check(name, len(reply.body)), reply.charset)
        file.path.write_bytes(reply.body)
        deadline = time.monotonic() + READING_SECONDS
        with closing(ingest.read(file)) as pieces:
            for piece in pieces:
                for text, *_ in piece.passages if piece else []:
                    texts += [text] if at // PART_TOKENS == part - 1 else []
                    more, at = at // PART_TOKENS >= part, at + tokens(text)
                # A page's links come at its end.
                if (more and name.endswith(".pdf")) or time.monotonic() > deadline:
                    break
    if not texts:
        return ToolResult(text="The page has no such part, or took too long to read.", failed=True)
    links, text = dict(_links(reply.url, file.links)), "\n\n".join(texts)
    shown = list(links.items())[(part - 1) * LINKS_SHOWN : part * LINKS_SHOWN]
    found = [SourceData(name=name.removesuffix(".html"), url=reply.url, text=text)]
    if shown:
        lines = ["Its links:", *(f"{title} <{url}>" for url, title in shown)]
        found.append(SourceData(text="\n".join(lines), citable=False))
    return ToolResult(
        text=f"There is more: ask for part {part + 1}." if more else "",
        found=found,
        links=[reply.url, *(url for url, _ in shown), *addresses_in(text)],
    )


def _links(base: str, written: dict[str, str]) -> Iterator[tuple[str, str]]:
    for address, title in written.items():
        with suppress(ValueError):
            url = storable(urljoin(base, address).partition("#")[0])
            if url.startswith(("http://", "https://")) and url != base and len(url) <= 500:
                yield url, storable(title)
