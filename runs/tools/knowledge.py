import asyncio
from contextlib import closing
from typing import Any

from django.db import connection

from builder.knowledge.models import Document
from builder.knowledge.search import Hit, search
from builder.providers.turns import Offer
from runs.tools.tool import Result, Source, Tool

NAME = "search_knowledge"
NAMES_SHOWN = 20
QUERY = {"type": "string", "description": "Key words to look for, in the language of the files."}


def knowledge_tool(document_ids: list[str]) -> Tool:
    first = Document.objects.filter(pk__in=document_ids[:NAMES_SHOWN]).order_by("created_at")
    names = ", ".join(first.values_list("name", flat=True))
    more = " and more" if len(document_ids) > NAMES_SHOWN else ""
    offer = Offer(
        name=NAME,
        description=f"Search the uploaded files ({names}{more}). "
        "Use it first for any question that they may answer.",
        parameters={"type": "object", "properties": {"query": QUERY}, "required": ["query"]},
    )

    async def run(arguments: dict[str, Any]) -> Result:
        return await asyncio.to_thread(_search, document_ids, arguments["query"])

    return Tool(offer, run, title=NAME)


def _search(document_ids: list[str], query: str) -> Result:
    with closing(connection):
        hits = search(document_ids, query)
        unread = Document.objects.filter(pk__in=document_ids).exclude(content__due_at=None).count()
    texts = [_quoted(hit) for hit in hits] or ["Nothing was found. Other words may find more."]
    if unread:
        texts.append(f"{unread} of the files are still being read, and were not searched.")
    return Result(text="\n\n".join(texts), sources=[_source(hit) for hit in hits])


def _quoted(hit: Hit) -> str:
    place = f"page {hit.passage.page}" if hit.passage.page else hit.passage.heading
    return f"From {', '.join(filter(None, [hit.document.name, place]))}:\n{hit.passage.text}"


def _source(hit: Hit) -> Source:
    return Source(
        document=hit.document.pk,
        passage=hit.passage.pk,
        name=hit.document.name,
        page=hit.passage.page,
        heading=hit.passage.heading,
    )
