"""A task list. The chat draws it from the call's arguments."""

from typing import Any

from builder.providers.types import ToolDefinition
from runs.tools.base import Tool, ToolContext, ToolResult

NAME = "update_plan"
TASK = {
    "type": "object",
    "properties": {
        "task": {"type": "string", "maxLength": 300},
        "status": {"type": "string", "enum": ["todo", "doing", "done"]},
    },
    "required": ["task", "status"],
}
DEFINITION = ToolDefinition(
    name=NAME,
    description="Show the user your plan for work that takes several steps. Call it again with "
    "the whole list each time that a task is begun or done.",
    parameters={
        "type": "object",
        "properties": {"tasks": {"type": "array", "items": TASK, "minItems": 1, "maxItems": 50}},
        "required": ["tasks"],
    },
)


def tools(setting: ToolContext) -> list[Tool]:
    return [Tool(DEFINITION, _run)]


async def _run(arguments: dict[str, Any]) -> ToolResult:
    left = [task["task"] for task in arguments["tasks"] if task["status"] != "done"]
    return ToolResult(text=f"Next: {left[0]}" if left else "Every task is done.")
