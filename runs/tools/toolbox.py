"""The tools of a spec, by the names that the model calls them."""

import re
from collections.abc import Collection

from builder.gpts.spec import Spec
from runs.tools import knowledge
from runs.tools.function import function_tool
from runs.tools.tool import Tool

BUILT_IN = (knowledge.SEARCH, knowledge.LIST, knowledge.READ)


def toolbox(spec: Spec, owner_id: int) -> dict[str, Tool]:
    built_in = knowledge.knowledge_tools(spec.knowledge, spec.open_files) if spec.knowledge else []
    tools = {tool.offer.name: tool for tool in built_in}
    for function in spec.functions:
        name = wire_name(function.name, tools)
        tools[name] = function_tool(function, name, owner_id)
    return tools


def wire_name(name: str, taken: Collection[str]) -> str:
    """A name that every model server accepts, and that is not taken."""
    stem = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _ascii(name)
    stem = stem if re.match("[A-Za-z_]", stem) else f"function_{stem}".rstrip("_")
    candidate, number = stem[:64], 1
    while candidate in taken:
        number += 1
        candidate = f"{stem[:58]}_{number}"
    return candidate


def _ascii(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_")
