from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import urlsplit

from builder.accounts.models import digest
from builder.functions.action import Action
from builder.functions.caller import FunctionCaller, actions
from builder.functions.names import wire_name
from builder.functions.oauth import SignInNeeded
from builder.providers.types import ToolDefinition
from runs.tools.base import Tool, ToolContext, ToolResult
from runs.tools.models import Permit

CLIENT = "Client"


def function_tools(setting: ToolContext, taken: Collection[str]) -> Iterator[Tool]:
    if not setting.spec.functions:
        return
    names = set(taken)
    permits = set(Permit.objects.filter(**setting.personal).values_list("key", flat=True))
    for function in setting.spec.functions:
        if function.kind == "gpt":
            names.add(name := wire_name(function.name, names))
            about = ToolDefinition(
                name=name,
                description=f"{function.name}: {function.description}",
                parameters=function.parameters,
            )
            yield Tool(about, None, function.name, "GPT", function.id, gpt=function.gpt)
        if function.kind == "client":
            names.add(name := wire_name(function.name, names))
            schema = _with_items(function.parameters)
            about = ToolDefinition(name=name, description=function.description, parameters=schema)
            yield Tool(about, None, function.name, CLIENT, function.id)
            continue
        caller = FunctionCaller.of(function, setting.owner_id, setting.asker)
        for action in actions(function):
            names.add(name := wire_name(action.name, names))
            yield _tool(caller, action, name, permits)


def _tool(caller: FunctionCaller, action: Action, name: str, permits: set[str]) -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        try:
            outcome = await caller.call(action, arguments)
        except SignInNeeded:
            return ToolResult(text="", sign_in=True)
        return ToolResult(text=outcome.text, failed=outcome.failed, unknown=outcome.unknown)

    # A name that had to be changed may have been all that said what the function does.
    description = (
        action.description if name == action.name else f"{action.name}: {action.description}"
    )
    # If the builder aims it somewhere else, people are asked anew.
    key = digest(f"{caller.function.id} {action.name} {action.method} {action.url}")
    permit = key if action.confirm is None else ""
    return Tool(
        ToolDefinition(
            name=name, description=description, parameters=_with_items(action.parameters)
        ),
        run,
        title=action.name,
        target=f"{action.method} {urlsplit(action.url).netloc}".strip(),
        function=caller.function.id,
        asks_first=action.asks_first and permit not in permits,
        permit=permit,
        idempotent=action.read_only,
        has_side_effects=not action.read_only or bool(action.confirm),
    )


def _with_items(schema: Any) -> Any:
    """OpenAI and Gemini refuse an array schema that has no `items`."""
    if isinstance(schema, list):
        return [_with_items(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    filled = {key: _with_items(value) for key, value in schema.items()}
    types = schema.get("type")
    is_array = types == "array" or (isinstance(types, list) and "array" in types)
    return {"items": {}} | filled if is_array else filled
