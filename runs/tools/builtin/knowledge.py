"""Searching, listing and reading a version's files. No argument can reach any other file."""

import asyncio
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

from django.db.models import Min, QuerySet

from builder.gpts import editions
from builder.gpts.spec import SearchSettings
from builder.knowledge import stores
from builder.knowledge.models import Content, Document, Passage
from builder.knowledge.search import search
from builder.lib.database import in_thread
from builder.lib.text import tokens
from runs.tools.base import (
    SourceData,
    Tool,
    ToolContext,
    ToolHandler,
    ToolResult,
    blocking,
    define_tool,
)

SEARCH, LIST, READ = "search_knowledge", "list_files", "read_file"
NAMES_SHOWN = 20
MAX_LISTED = 100
MAX_OUTLINED = 5
OUTLINE_TOKENS = 4000
READ_TOKENS = 8000
WAIT_SECONDS = 120


def tools(setting: ToolContext) -> list[Tool]:
    attached = setting.conversation.documents()
    spec = setting.spec
    stored = stores.documents_in(spec.stores, setting.owners, spec.searching.only)
    document_ids = [*attached, *editions.in_use(spec.knowledge, setting.owner_id), *stored]
    if not (document_ids or spec.stores):
        return []
    whole = document_ids if setting.spec.open_files else attached
    documents = Document.objects.filter(pk__in=whole).order_by("created_at")
    first = Document.objects.filter(pk__in=document_ids[:NAMES_SHOWN]).order_by("created_at")
    names = ", ".join(first.values_list("name", flat=True))
    more = " and more" if len(document_ids) > NAMES_SHOWN else ""
    searching = define_tool(
        SEARCH,
        f"Search the uploaded files ({names}{more}). Use it first for any question that they may "
        "answer.",
        query=(str, "What to look for."),
    )
    listing = define_tool(
        LIST,
        "List the files, with their chapters and pages.",
        name=(str | None, "Only files whose name contains this."),
    )
    reading = define_tool(
        READ,
        "Read whole pages of a file, as for a summary.",
        name=(str, "The file's name."),
        first_page=(int | None, "Counted from 1."),
        last_page=(int | None, ""),
    )

    def once_read(work: Callable[..., ToolResult]) -> ToolHandler:
        """A file that came with the message is still being read when the model asks."""

        async def run(arguments: dict[str, Any]) -> ToolResult:
            unread = Content.objects.filter(document__in=attached).exclude(due_at=None)
            deadline = time.monotonic() + WAIT_SECONDS
            while attached and time.monotonic() < deadline and await in_thread(unread.exists):
                await asyncio.sleep(0.2)
            return await blocking(work)(arguments)

        return run

    every = [
        Tool(searching, once_read(partial(_search, document_ids, spec.searching))),
        Tool(listing, once_read(partial(_list, documents))),
        Tool(reading, once_read(partial(_read, documents))),
    ]
    return every if whole else every[:1]


def _search(document_ids: list[str], how: SearchSettings, query: str) -> ToolResult:
    hits = [
        hit for hit in search(document_ids, query, how.passages) if hit.share >= how.least_score
    ]
    found = [_found(hit.document, hit.passage, hit.share) for hit in hits]
    notes = [] if found else ["Nothing was found. Other words may find more."]
    unread = Content.objects.exclude(due_at=None)
    if unread.exists() and (count := unread.filter(document__in=document_ids).count()):
        notes.append(f"{count} of the files are still being read, and were not searched.")
    return ToolResult(text=" ".join(notes), found=found)


def _list(documents: QuerySet[Document], name: str = "") -> ToolResult:
    matching = documents.filter(name__icontains=name).select_related("content")
    count, entries = matching.count(), []
    for document in matching[:MAX_LISTED]:
        lines = [f"{document.name}: {_extent(document.content)}"]
        lines += (
            _outline(document.content, OUTLINE_TOKENS // count) if count <= MAX_OUTLINED else []
        )
        entries.append(SourceData(document=document.pk, text="\n".join(lines), citable=False))
    advice = " Give a name to see a file's chapters." if count > MAX_OUTLINED else ""
    return ToolResult(text=f"{len(entries)} of {count} files.{advice}", found=entries)


def _extent(content: Content) -> str:
    if content.pending or content.failed:
        return "still being read" if content.pending else f"not readable: {content.why}"
    return f"pages 1 to {content.last_page}"


def _outline(content: Content, room: int) -> Iterator[str]:
    """As many levels of headings as there is room for."""
    starts = content.passages.exclude(heading="").values("heading")
    pages: dict[tuple[str, ...], int] = {}
    for row in starts.annotate(first=Min("pk"), at=Min("page")).order_by("first"):
        trail, page = (
            row["heading"].split(" › "),
            content.page_of(Passage(row["first"], page=row["at"])),
        )
        for depth in range(len(trail)):
            pages.setdefault(tuple(trail[: depth + 1]), page)
    for depth in (3, 2, 1):
        lines = [
            f"{'  ' * len(t)}{t[-1]}: page {page}" for t, page in pages.items() if len(t) <= depth
        ]
        if tokens("".join(lines)) <= room:
            break
    for line in lines:
        if (room := room - tokens(line)) >= 0:
            yield line


def _read(
    documents: QuerySet[Document], name: str, first_page: int = 1, last_page: int | None = None
) -> ToolResult:
    # Of two files with one name, the newer is meant, unless it cannot be read.
    named = documents.filter(name__iexact=name)
    document = named.exclude(content__passage_count=0).last() or named.last()
    if not document and len(near := documents.filter(name__icontains=name)[:2]) == 1:
        document = near[0]
    if not document:
        return ToolResult(text=f"No one file has that name. {LIST} gives the names.", failed=True)
    content = document.content
    last = int(min(last_page or content.last_page, content.last_page))
    if not 1 <= first_page <= last:
        return ToolResult(text=f"No such pages. The file is {_extent(content)}.", failed=True)
    found: list[SourceData] = []
    room, note = READ_TOKENS, ""
    passages = content.on_pages(int(first_page), last).defer("terms").iterator(100)
    for page, group in groupby(passages, content.page_of):
        whole = _page(document, list(group))
        if (room := room - sum(tokens(part.text) for part in whole)) < 0 and found:
            note = f"This stops before page {page} of {content.last_page}. Read on from there."
            break
        found += whole
    return ToolResult(text=note if found else "Those pages have no text.", found=found)


def _page(document: Document, passages: list[Passage]) -> list[SourceData]:
    """A printed page is one source. Elsewhere, each section is."""
    found = []
    for _, group in groupby(passages, lambda passage: (passage.heading, passage.rows)):
        first, *rest = group
        text = "\n".join(passage.text for passage in [first, *rest])
        found.append(_found(document, first).model_copy(update={"text": text, "passage": None}))
    return found


def _found(document: Document, passage: Passage, score: float = 0) -> SourceData:
    place: dict[str, Any] = {f: getattr(passage, f) for f in ("page", "label", "heading", "rows")}
    return SourceData(
        document=document.pk,
        passage=passage.pk,
        name=document.name,
        is_slide=document.content.is_slides,
        text=passage.text,
        score=score,
        **place,
    )
