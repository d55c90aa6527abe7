"""The tools of a spec, by the names that the model calls them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from builder.lib import event_loop
from builder.providers.types import ToolDefinition, estimate_tokens
from runs.tools.base import Tool, ToolContext, ToolResult, define_tool
from runs.tools.builtin import drafting, finder, image, interpreter, knowledge, memory, plan, web
from runs.tools.function import function_tools

# The most that a request to OpenAI may carry.
MAX_OFFERED = 128
# Each switch in the editor, and its tools. It has none while a service that it needs is missing.
SWITCHES: dict[str, Callable[[ToolContext], list[Tool]]] = {
    "code_interpreter": interpreter.tools,
    "web_search": web.search_tools,
    "browse": web.browse_tools,
    "image": image.tools,
    "plan": plan.tools,
    "memory": memory.tools,
}

ASK_USER = Tool(define_tool("ask_user", "", question=(str, "")), None)


class Toolbox:
    def __init__(self, setting: ToolContext) -> None:
        switched = (
            tool for name in dict.fromkeys(setting.spec.tools) for tool in SWITCHES[name](setting)
        )
        self._built_in = {
            tool.definition.name: tool
            for tool in [*knowledge.tools(setting), *switched, *drafting.tools(setting)]
        }
        functions = function_tools(
            setting, {*self._built_in, finder.NAME, ASK_USER.definition.name}
        )
        self._functions = {tool.definition.name: tool for tool in functions}
        self._finder = finder.tool([tool.definition for tool in self._functions.values()])
        self.tools = self._built_in | self._functions
        self._replies = setting.replies

    def close(self) -> None:
        for tool in self.tools.values():
            if tool.close:
                event_loop.submit(tool.close())

    @property
    def notes(self) -> list[str]:
        return [tool.note for tool in self._built_in.values() if tool.note]

    def callable(self, name: str, in_flow: bool) -> Tool | None:
        """A model can ask the user by answering, so only a builder's step has a tool for it."""
        unlisted = [self._finder] * bool(self._functions) + [ASK_USER] * in_flow
        tool = self.tools.get(name) or next(
            (t for t in unlisted if t.definition.name == name), None
        )
        return _rehearsed(tool, self._replies) if tool and self._replies is not None else tool

    def tool_definitions(self, found: list[str], context_size: int) -> list[ToolDefinition]:
        """All tools. If they are too many, a search for them and the newest that it has `found`."""
        room = context_size // 2
        if len(self.tools) <= MAX_OFFERED and (self._size <= room or len(self._functions) < 2):
            return [tool.definition for tool in self.tools.values()]
        tool_definitions = [tool.definition for tool in [*self._built_in.values(), self._finder]]
        room -= estimate_tokens([], tool_definitions)
        for name in dict.fromkeys(found):
            tool = self._functions.get(name)
            if (
                tool
                and len(tool_definitions) < MAX_OFFERED
                and (cost := estimate_tokens([], [tool.definition])) <= room
            ):
                tool_definitions.append(tool.definition)
                room -= cost
        return tool_definitions

    @cached_property
    def _size(self) -> int:
        return estimate_tokens([], [tool.definition for tool in self.tools.values()])


def _rehearsed(tool: Tool, replies: dict[str, str]) -> Tool:
    """For a check: it changes nothing, and waits for nobody."""

    async def run(arguments: dict[str, Any]) -> ToolResult:
        if tool.has_side_effects or not tool.run:
            return ToolResult(text=replies.get(tool.title or tool.definition.name) or "OK")
        result = await tool.run(arguments)
        return (
            ToolResult(text="The builder has not signed in.", failed=True)
            if result.sign_in
            else result
        )

    return tool if tool.gpt else replace(tool, run=run, asks_first=False, idempotent=True)
