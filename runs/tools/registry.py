"""The table of built-in tools."""

from importlib import import_module
from typing import Protocol, cast

from runs.tools.base import Tool, ToolContext
from runs.tools.builtin import ask_user, drafting, finder, knowledge, tables
from runs.tools.cards import Card


class BuiltInModule(Protocol):
    """What a module in `runs/tools/builtin/` has."""

    # By the name of each of its tools.
    CARDS: dict[str, Card]

    def tools(self, context: ToolContext) -> list[Tool]:
        """Its tools for one run. There are none while a service that they need is missing."""


# For each switch in `builder.gpts.tool_catalog`, its module in `runs/tools/builtin/`.
MODULE_NAMES = {
    "code_interpreter": "interpreter",
    "web_search": "web_search",
    "browse": "browse",
    "image": "image",
    "plan": "plan",
    "memory": "memory",
}

SWITCHED = {
    switch: cast(BuiltInModule, import_module(f"runs.tools.builtin.{name}"))
    for switch, name in MODULE_NAMES.items()
}

# By the name of the tool. These five have no switch: `Toolbox` adds them where they are needed.
CARDS = knowledge.CARDS | tables.CARDS | drafting.CARDS | finder.CARDS | ask_user.CARDS
for module in SWITCHED.values():
    CARDS |= module.CARDS


def built_in_tools(context: ToolContext) -> list[Tool]:
    """The built-in tools that a run's model is offered."""
    tools = knowledge.tools(context) + tables.tools(context)
    for switch in dict.fromkeys(context.spec.tools):
        tools += SWITCHED[switch].tools(context)
    return tools + drafting.tools(context)
