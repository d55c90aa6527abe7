"""update_plan: the model keeps a task list, which the chat draws from the call's arguments."""

from typing import Any

from django.utils.translation import gettext_lazy

from builder.providers.types import ToolDefinition
from runs.tools.base import Tool, ToolContext, ToolResult
from runs.tools.cards import Card, CardBody, ShownCall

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


def tools(context: ToolContext) -> list[Tool]:
    return [Tool(DEFINITION, _run)]


async def _run(arguments: dict[str, Any]) -> ToolResult:
    left = [task["task"] for task in arguments["tasks"] if task["status"] != "done"]
    if not left:
        return ToolResult(text="Every task is done.")
    return ToolResult(text=f"Next: {left[0]}")


def _card_body(call: ShownCall) -> CardBody:
    if not call.is_done:
        return CardBody()
    tasks = call.arguments["tasks"]
    done_count = sum(task["status"] == "done" for task in tasks)
    values = {"tasks": tasks, "done_count": done_count}
    return CardBody("chat/steps/plan.html", values, is_open=True)


CARDS = {NAME: Card("tasks", gettext_lazy("Plan"), body=_card_body, closes_earlier=True)}
