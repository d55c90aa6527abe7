"""Lists and calls the tools of an MCP server. Each call has a session of its own."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any, TypeVar

from django.utils.translation import gettext as _

from builder.functions import plain_schema
from builder.functions.action import ActionResult
from builder.functions.json_schemas import SchemaResolver
from builder.functions.kinds.mcp.result import as_action_result
from builder.functions.kinds.mcp.tool import McpTool
from builder.functions.oauth.discovery import challenge_fields
from builder.functions.schema import MAX_DESCRIPTION_LENGTH, check_parameters
from builder.lib import outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from builder.lib.text import is_storable_json, storable

T = TypeVar("T")

CALL_SECONDS = 120
LISTING_SECONDS = 30
MAX_TOOLS = 2000
# Of a schema that is kept whole, as JSON.
MAX_WHOLE_LENGTH = 50_000
FOREIGN_REF = re.compile(r'"\$ref": "(?!#)')
# JSON-RPC's "method not found" and "invalid params": the server did nothing.
NOT_UNDERSTOOD = (-32601, -32602)


class Unauthorized(outbound.RequestFailed):
    """The server answered with HTTP 401."""


async def list_tools(url: str, credential: Credential, allowed: AllowedHosts) -> list[McpTool]:
    """Every tool of a server. Raises RequestFailed."""

    async def every_page(client: Any) -> list[Any]:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor and len(tools) <= MAX_TOOLS:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        return tools

    transport = outbound.SingleOriginTransport(url, allowed, credential)
    listed = await _in_session(url, transport, every_page, LISTING_SECONDS)
    if len(listed) > MAX_TOOLS:
        message = _("The server has over %(limit)s tools.")
        raise outbound.RequestFailed(message % {"limit": f"{MAX_TOOLS:,}"})
    try:
        by_name = {tool.name: _as_stored(tool, credential) for tool in listed if _can_call(tool)}
    except ValueError as error:
        raise outbound.RequestFailed(str(error)) from None
    return list(by_name.values())


async def call_tool(
    url: str, name: str, arguments: dict[str, Any], credential: Credential, allowed: AllowedHosts
) -> ActionResult:
    transport = outbound.SingleOriginTransport(url, allowed, credential)
    was_sent = False

    async def call(client: Any) -> Any:
        nonlocal was_sent
        was_sent = True
        return await client.call_tool(name, arguments)

    try:
        result = await _in_session(url, transport, call, CALL_SECONDS)
    except outbound.RequestFailed as error:
        unauthorized = isinstance(error, Unauthorized)
        unknown = was_sent and error.delivered
        return ActionResult(str(error), failed=True, unknown=unknown, unauthorized=unauthorized)
    return await asyncio.to_thread(as_action_result, result, credential)


async def _in_session(
    url: str,
    transport: outbound.SingleOriginTransport,
    work: Callable[[Any], Awaitable[T]],
    seconds: int,
) -> T:
    # The SDK takes a second to load, in which the loop would serve nobody.
    sdk = await asyncio.to_thread(import_module, "mcp")
    open_streams = import_module("mcp.client.streamable_http").streamable_http_client
    results: list[T] = []
    try:
        async with asyncio.timeout(seconds), transport.client() as http:
            streams = open_streams(url, http_client=http, max_sse_event_size=None)
            async with sdk.Client(streams, cache=None, validate_tool_results=False) as client:
                results.append(await work(client))
    except Exception as error:
        # A fault in closing the session does not undo the answer.
        if not results:
            raise _failure(error, transport, sdk.MCPError, seconds) from None
    return results[0]


def _failure(
    error: BaseException,
    transport: outbound.SingleOriginTransport,
    protocol_error: type[Exception],
    seconds: int,
) -> outbound.RequestFailed:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    message = outbound.failure_message(error, seconds)
    delivered = getattr(error, "code", 0) not in NOT_UNDERSTOOD
    if isinstance(error, protocol_error):
        status = max(transport.statuses[-2:], default=0)
        if status in (401, 403):
            message = _("The MCP server refused the credentials (HTTP %(status)d).")
            message %= {"status": status}
            challenge = challenge_fields(transport.challenge)
            if challenge.get("error") == "insufficient_scope" and challenge.get("scope"):
                advice = _("It asks for the scope “%(scope)s”, which can be set in the editor.")
                message += " " + advice % {"scope": challenge["scope"]}
                delivered = False
        elif min(transport.statuses, default=0) in (404, 405):
            message = _(
                "No MCP server answers over streamable HTTP here. Its address often ends in /mcp."
            )
        elif status >= 500:
            message = _("The MCP server had a fault (HTTP %(status)d).") % {"status": status}
    message = transport.credential.redact(storable(message))[:2000]
    if 401 in transport.statuses:
        return Unauthorized(message)
    return outbound.RequestFailed(message, delivered=delivered)


def _can_call(tool: Any) -> bool:
    """Whether a tool can be called directly. Some run only as tasks, which we do not start."""
    return not (tool.execution and tool.execution.task_support == "required")


def _as_stored(tool: Any, credential: Credential) -> McpTool:
    read_only = bool(tool.annotations and tool.annotations.read_only_hint)
    resolver = SchemaResolver(tool.input_schema)
    schema = resolver.simplify(tool.input_schema, f"{tool.name}.inputSchema")
    if _is_kept_whole(tool.input_schema):
        schema = tool.input_schema
    description = credential.redact(storable(tool.description or tool.title or ""))
    return McpTool(
        name=tool.name,
        description=description[:MAX_DESCRIPTION_LENGTH],
        parameters={"properties": {}} | schema | {"type": "object"},
        read_only=read_only,
        asks=not read_only,
    )


def _is_kept_whole(schema: dict[str, Any]) -> bool:
    """Whether a schema is made of others, and arguments can be checked against it as it is.

    Simplifying would lose what tells its alternatives apart.
    """
    if not plain_schema.is_combined(schema):
        return False
    try:
        text = json.dumps(schema, ensure_ascii=False, allow_nan=False)
        check_parameters(schema)
    except ValueError:
        return False
    return is_storable_json(text) and len(text) <= MAX_WHOLE_LENGTH and not FOREIGN_REF.search(text)
