"""web_search: asks the search service that the admin has set up."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from builder.flows.defaults import WEB_SEARCH
from builder.functions.models import Services
from builder.lib import outbound
from runs.tools.base import SourceData, Tool, ToolContext, ToolResult, define_tool
from runs.tools.cards import Card

NAME = WEB_SEARCH
DEFINITION = define_tool(NAME, "Search the web.", query=(str, ""))
CARDS = {NAME: Card("globe", _("Search the web"), is_search=True)}


class WebResult(ToolResult):
    # The addresses that the model may browse from then on.
    links: list[str] = []


def tools(context: ToolContext) -> list[Tool]:
    service = Services.get().search_service
    if not service:
        return []

    async def run(arguments: dict[str, Any]) -> ToolResult:
        try:
            pages = await service.search(arguments["query"])
        except outbound.RequestFailed as error:
            return ToolResult(text=str(error), failed=True)
        if not pages:
            return ToolResult(text="Nothing was found. Other words may find more.")
        sources = [SourceData(name=page.title, url=page.url, text=page.excerpt) for page in pages]
        return WebResult(text="", sources=sources, links=[page.url for page in pages])

    return [Tool(DEFINITION, run)]
