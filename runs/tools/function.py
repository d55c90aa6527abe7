"""The tools that a spec's functions give a run: one for each action."""

import json
from collections.abc import Collection, Iterator
from functools import cache, partial
from typing import Any
from urllib.parse import urlsplit

from django.core.files.base import ContentFile

from builder.accounts.models import digest
from builder.functions import plain_schema
from builder.functions.action import Action, Answerer, ReturnedPicture, SignInNeeded
from builder.functions.base import BaseFunction
from builder.functions.caller import FunctionCaller
from builder.functions.models import PrivateHost
from builder.functions.names import wire_name
from builder.lib.database import in_thread
from builder.providers.types import ToolDefinition
from runs.tools import files
from runs.tools.base import (
    ConversationHistory,
    Tool,
    ToolContext,
    ToolHandler,
    ToolKind,
    ToolResult,
)
from runs.tools.models import Permit

TOOL_KINDS = {
    Answerer.SERVER: ToolKind.FUNCTION,
    Answerer.CLIENT: ToolKind.CLIENT,
    Answerer.GPT: ToolKind.GPT,
}


def function_tools(context: ToolContext, taken: Collection[str]) -> Iterator[Tool]:
    """A tool for each action of the spec's functions, under a name that is not `taken`."""
    if not context.spec.functions:
        return
    names = set(taken)
    permits = set(Permit.objects.filter(**context.personal).values_list("key", flat=True))
    hosts_open_to = cache(PrivateHost.objects.open_to)
    for function in context.spec.functions:
        caller = None
        for action in function.actions():
            name = wire_name(action.name, names)
            names.add(name)
            handler = None
            if action.answerer is Answerer.SERVER:
                caller = caller or FunctionCaller.of(
                    function, context.owner_id, context.asker, hosts_open_to
                )
                handler = partial(_call, context, caller, action)
            yield _tool(function, action, name, handler, permits)


async def _call(
    context: ToolContext, caller: FunctionCaller, action: Action, arguments: dict[str, Any]
) -> ToolResult:
    try:
        result = await caller.call(action, arguments)
    except SignInNeeded:
        return ToolResult(text="", sign_in=True)
    told = ToolResult(text=result.text, failed=result.failed, unknown=result.unknown)
    if result.pictures:
        await in_thread(partial(_add_pictures, told, result.pictures, context.conversation))
    return told


def _add_pictures(
    result: ToolResult, pictures: list[ReturnedPicture], conversation: ConversationHistory
) -> None:
    """Stores a call's pictures as the result's files. Its text tells of any that are not kept."""
    room = conversation.free_bytes()
    for picture in pictures:
        file = ContentFile(picture.data)
        if not files.picture_type(file):
            result.text += f"\n[{picture.name} was left out, as it cannot be read.]"
        elif file.size > room:
            result.text += f"\n[{picture.name} was left out, as the conversation has no room.]"
        else:
            room -= file.size
            result.files.append(files.store(picture.name, file))


def _tool(
    function: BaseFunction,
    action: Action,
    name: str,
    handler: ToolHandler | None,
    permits: set[str],
) -> Tool:
    description = action.description
    if name != action.name and action.answerer is Answerer.SERVER:
        # A name that had to be changed may have been all that said what the function does.
        description = f"{action.name}: {description}"
    if advice := plain_schema.advice(action.parameters):
        description = f"{description}\n{advice}".strip()
    permit = ""
    if action.confirm is None:
        # If the builder aims the action somewhere else, people are asked anew.
        aim = f"{function.id} {action.name} {action.method} {action.url}"
        if function.fixed:
            aim += json.dumps(function.fixed, sort_keys=True)
        permit = digest(aim)
    parameters = _with_items(plain_schema.merged(action.parameters))
    is_merged = plain_schema.is_combined(action.parameters)
    return Tool(
        definition=ToolDefinition(name=name, description=description, parameters=parameters),
        run=handler,
        kind=TOOL_KINDS[action.answerer],
        title=action.name,
        target=f"{action.method} {urlsplit(action.url).netloc}".strip(),
        function=function.id,
        asks_first=action.asks_first and permit not in permits,
        permit=permit,
        idempotent=action.read_only,
        has_side_effects=not action.read_only or bool(action.confirm),
        gpt_id=function.called_gpt,
        original_parameters=action.parameters if is_merged else None,
    )


def _with_items(schema: Any) -> Any:
    """A schema in which every array has `items`. OpenAI and Gemini refuse one that has none."""
    if isinstance(schema, list):
        return [_with_items(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    filled = {key: _with_items(value) for key, value in schema.items()}
    types = schema.get("type")
    if types == "array" or (isinstance(types, list) and "array" in types):
        return {"items": {}} | filled
    return filled
