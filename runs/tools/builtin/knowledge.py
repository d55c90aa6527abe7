"""The tools for a run's files. No argument can reach a file outside the run's."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext_lazy

from builder.flows.defaults import REFERS_TO, SEARCH_KNOWLEDGE
from builder.knowledge.models import Content, Rereading
from builder.lib.database import in_thread
from builder.providers.errors import ModelError
from builder.providers.models import Model
from builder.providers.types import ToolDefinition
from runs.tools.base import (
    Tool,
    ToolContext,
    ToolHandler,
    ToolResult,
    blocking,
    define_tool,
    loosened,
)
from runs.tools.builtin import file_names, further_reading, whole_files
from runs.tools.builtin.file_search import KnowledgeSearch
from runs.tools.builtin.run_files import RunFiles, rechecked, run_files
from runs.tools.cards import Card

SEARCH = SEARCH_KNOWLEDGE
SEARCH_CARD = Card(
    "search",
    gettext_lazy("Search knowledge"),
    is_search=True,
    # It can name a file that was found and not cited.
    private_arguments=("files",),
)
CARDS = {SEARCH: SEARCH_CARD} | whole_files.CARDS | further_reading.CARDS
WAIT_SECONDS = 120
# The most that the files' names may take of a prompt, and of a small model's.
NAMES_TOKENS = 1000
SMALL_NAMES_TOKENS = 120
USE_FIRST = "Use it first for any question that they may answer."
QUERY_PARAMETER = (str, "What to look for.")
# What a call may have beside the query, whether or not the model was offered it.
OTHER_PARAMETERS: dict[str, dict[str, Any]] = {
    "files": {"type": ["array", "string", "null"], "items": {"type": ["string", "integer"]}},
    REFERS_TO: {"type": "string"},
}


def tools(context: ToolContext) -> list[Tool]:
    return rechecked(_tools, context)


def _tools(context: ToolContext) -> list[Tool]:
    files = run_files(context)
    if not (files.searchable_ids or context.spec.has_collections):
        return []
    model = model_of(context)
    definition = _search_definition(files, model)
    search = after_reading(files.attached_ids, KnowledgeSearch(context, files, model).run)
    offered = [
        Tool(definition, search, original_parameters=loosened(definition, **OTHER_PARAMETERS))
    ]
    # A flow has no step that could name a source, and a small model cannot follow one up.
    if context.spec.architecture.kind == "agent" and not model.is_small:
        offered += further_reading.tools(context.conversation, files, model)
    if files.openable_ids:
        for definition, work in (
            (whole_files.LIST_DEFINITION, whole_files.list_files),
            (whole_files.READ_DEFINITION, whole_files.read_file),
        ):
            run = after_reading(files.attached_ids, partial(work, files.openable_ids))
            offered.append(Tool(definition, run))
    return offered


def model_of(context: ToolContext) -> Model:
    """The GPT's model or, as a flow may need none, a model with the default settings."""
    with suppress(ModelError):
        return Model.objects.resolve(context.spec.model)
    return Model()


def _search_definition(files: RunFiles, model: Model) -> ToolDefinition:
    """The search tool, with the names of those files that the asker may open."""
    max_tokens = SMALL_NAMES_TOKENS if model.is_small else NAMES_TOKENS
    names = file_names.describe(files.openable_ids, min(max_tokens, model.context_size // 16))
    if names and len(files.openable_ids) < len(files.searchable_ids):
        names += " and others"
    if model.is_small:
        named = f" ({names})" if names else ""
        description = f"Search the uploaded files{named}. {USE_FIRST}"
        return define_tool(SEARCH, description, query=QUERY_PARAMETER)
    # The names go here, as some servers refuse a tool whose own description is long.
    which = "Search only the files whose name or title has one of these. Omit it to search all."
    if names:
        which += f" The files: {names}"
    return define_tool(
        SEARCH,
        f"Search the uploaded files. {USE_FIRST}",
        query=QUERY_PARAMETER,
        files=(list[str] | None, which),
    )


def after_reading(document_ids: list[str], work: Callable[..., ToolResult]) -> ToolHandler:
    """A handler that first waits for these files, which may still be being read."""

    async def run(arguments: dict[str, Any]) -> ToolResult:
        is_unread = Q(due_at__isnull=False) | Q(
            pk__in=Rereading.objects.awaited().values("content")
        )
        unread = Content.objects.filter(is_unread, document__in=document_ids)
        deadline = time.monotonic() + WAIT_SECONDS
        while document_ids and time.monotonic() < deadline and await in_thread(unread.exists):
            await asyncio.sleep(0.2)
        return await blocking(work)(arguments)

    return run
