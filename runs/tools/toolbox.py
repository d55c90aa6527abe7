"""The tools of one run, by the names that the model calls them."""

from dataclasses import replace
from typing import Any

from django.utils.functional import cached_property

from builder.lib import event_loop
from builder.providers.types import ToolDefinition, estimate_tokens
from runs.tools import registry
from runs.tools.base import Tool, ToolContext, ToolKind, ToolResult
from runs.tools.builtin import ask_user, finder
from runs.tools.function import function_tools

# The most that a request to OpenAI may carry.
MAX_OFFERED = 128


class Toolbox:
    """The built-in tools and the functions of one spec, made ready for one run.

    It says which tools to offer the model, and finds the tool that a call names.
    """

    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self._built_in = _by_name(registry.built_in_tools(context))
        taken_names = {*self._built_in, finder.NAME, ask_user.NAME}
        self._functions = _by_name(list(function_tools(context, taken_names)))
        self._finder = finder.tool([tool.definition for tool in self._functions.values()])
        self.tools = self._built_in | self._functions

    def close(self) -> None:
        for tool in self.tools.values():
            if tool.close:
                event_loop.submit(tool.close())

    @property
    def notes(self) -> list[str]:
        """What the tools add to the instructions."""
        return [tool.note for tool in self._built_in.values() if tool.note]

    def find(self, name: str, in_flow: bool) -> Tool | None:
        """The tool that a call with this name should run."""
        tool = self.tools.get(name)
        if name == finder.NAME and self._functions:
            tool = self._finder
        # A model can ask the user by answering, so only a step of a flow has a tool for it.
        if name == ask_user.NAME and in_flow:
            tool = ask_user.TOOL
        if tool and self._context.check_replies is not None:
            return _for_check(tool, self._context.check_replies)
        return tool

    def definition_of(self, name: str) -> ToolDefinition | None:
        """The definition of the tool that the builder knows by this name."""
        for tool in self.tools.values():
            if tool.name == name:
                return tool.definition
        return None

    def definitions(self, context_size: int) -> list[ToolDefinition]:
        """What to offer the model: every tool, if they fit.

        Otherwise the built-in tools, a search for functions, and the newest that it has found.
        """
        room = context_size // 2
        if len(self.tools) <= MAX_OFFERED and (self._tokens <= room or len(self._functions) < 2):
            return [tool.definition for tool in self.tools.values()]
        offered = [tool.definition for tool in [*self._built_in.values(), self._finder]]
        room -= estimate_tokens([], offered)
        for name in finder.found_so_far(self._context.conversation):
            tool = self._functions.get(name)
            if not tool or len(offered) >= MAX_OFFERED:
                continue
            tokens = estimate_tokens([], [tool.definition])
            if tokens <= room:
                offered.append(tool.definition)
                room -= tokens
        return offered

    @cached_property
    def _tokens(self) -> int:
        return estimate_tokens([], [tool.definition for tool in self.tools.values()])


def _by_name(tools: list[Tool]) -> dict[str, Tool]:
    return {tool.definition.name: tool for tool in tools}


def _for_check(tool: Tool, replies: dict[str, str]) -> Tool:
    """The tool as a check runs it: it changes nothing, and waits for nobody."""
    if tool.kind == ToolKind.GPT:
        return replace(tool, asks_first=False)

    async def run(arguments: dict[str, Any]) -> ToolResult:
        if tool.is_simulated_in_checks:
            return ToolResult(text=replies.get(tool.name) or "OK")
        assert tool.run
        result = await tool.run(arguments)
        if result.sign_in:
            return ToolResult(text="The builder has not signed in.", failed=True)
        return result

    return replace(tool, run=run, asks_first=False, idempotent=True)
