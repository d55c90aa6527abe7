"""A task list. The chat draws it from the call's arguments."""

from typing import Any

from builder.providers.types import Offer
from runs.tools.base import Result, Setting, Tool

NAME = "update_plan"
TASK = {
    "type": "object",
    "properties": {
        "task": {"type": "string", "maxLength": 300},
        "status": {"type": "string", "enum": ["todo", "doing", "done"]},
    },
    "required": ["task", "status"],
}
OFFER = Offer(
    name=NAME,
    description="Show the user your plan for work that takes several steps. Call it again with "
    "the whole list each time that a task is begun or done.",
    parameters={
        "type": "object",
        "properties": {"tasks": {"type": "array", "items": TASK, "minItems": 1, "maxItems": 50}},
        "required": ["tasks"],
    },
)


def tools(setting: Setting) -> list[Tool]:
    return [Tool(OFFER, _run)]


async def _run(arguments: dict[str, Any]) -> Result:
    left = [task["task"] for task in arguments["tasks"] if task["status"] != "done"]
    return Result(text=f"Next: {left[0]}" if left else "Every task is done.")
