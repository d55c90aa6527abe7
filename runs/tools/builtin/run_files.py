"""The files that the tools of one run may reach."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from builder.gpts import editions
from builder.knowledge.models import Document
from builder.lib.database import in_thread
from runs.tools.base import Tool, ToolContext, ToolResult

WITHDRAWN = "Those files are no longer available."


@dataclass(frozen=True)
class RunFiles:
    """The ids of a run's documents. Each list has the attached ones first."""

    # What the asker attached to the conversation.
    attached_ids: list[str]
    # Those, the GPT's knowledge and the files of its collections.
    searchable_ids: list[str]
    # What may be named, listed and read whole. Where the GPT's files are closed, only the attached.
    openable_ids: list[str]
    # Whose rows may all be read: those, and the spreadsheets that are ticked for everyone.
    queryable_ids: list[str]

    def is_closed_sheet(self, document: Document) -> bool:
        """Whether it is a spreadsheet of which the asker gets only the rows that a search finds."""
        return document.content.is_spreadsheet and document.pk not in self.queryable_ids


def run_files(context: ToolContext) -> RunFiles:
    spec = context.spec
    attached_ids = context.conversation.attached_documents()
    searchable_ids = [*attached_ids, *context.knowledge_ids]
    queryable_ids = searchable_ids
    if not spec.open_files:
        ticked = [pk for pk in spec.knowledge if pk in spec.table_files]
        queryable_ids = [*attached_ids, *editions.in_use(ticked, context.owner_id)]
    return RunFiles(
        attached_ids=attached_ids,
        searchable_ids=searchable_ids,
        openable_ids=searchable_ids if spec.open_files else attached_ids,
        queryable_ids=queryable_ids,
    )


def rechecked(make_tools: Callable[[ToolContext], list[Tool]], context: ToolContext) -> list[Tool]:
    """The tools, each of which first drops any collection that was unshared during the run."""
    tools = make_tools(context)
    if not (tools and context.collections):
        return tools

    def current(tool: Tool) -> Tool | None:
        fresh = replace(context)
        if set(fresh.collections) >= set(context.collections):
            return tool
        return next((each for each in make_tools(fresh) if each.name == tool.name), None)

    async def run(tool: Tool, arguments: dict[str, Any]) -> ToolResult:
        allowed = await in_thread(partial(current, tool))
        if not (allowed and allowed.run):
            return ToolResult(text=WITHDRAWN, failed=True)
        return await allowed.run(arguments)

    return [replace(tool, run=partial(run, tool)) for tool in tools]
