"""Lists and calls the tools of an MCP server. Each call has a session of its own."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from django.utils.translation import gettext as _

from builder.functions.action import Action, ActionResult
from builder.functions.json_schemas import Schemas
from builder.functions.schema import McpServer, McpTool
from builder.lib import outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from builder.lib.text import storable

T = TypeVar("T")

SECONDS = 120
LISTING_SECONDS = 30
MAX_TOOLS = 2000


def actions(server: McpServer) -> list[Action]:
    return [
        Action(
            tool.name,
            tool.description,
            tool.parameters,
            "MCP",
            server.url,
            tool.read_only,
            _confirm(tool),
            partial(call, server.url, tool.name),
        )
        for tool in server.tools
    ]


def _confirm(tool: McpTool) -> bool | None:
    """A tool that only reads asks only if the builder has said so, and then always does."""
    if tool.asks and not tool.read_only:
        return None
    return tool.asks


async def list_tools(url: str, credential: Credential, allowed: AllowedHosts) -> list[McpTool]:
    async def every_page(client: Any) -> list[Any]:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor and len(tools) <= MAX_TOOLS:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        return tools

    session = outbound.SingleOriginTransport(url, allowed, credential)
    listed = await _talk(url, session, every_page, LISTING_SECONDS)
    if len(listed) > MAX_TOOLS:
        raise outbound.RequestFailed(_("The server has over 2,000 tools."))
    try:
        return list({tool.name: _frozen(tool, credential) for tool in listed}.values())
    except ValueError as error:
        raise outbound.RequestFailed(str(error)) from None


async def call(
    url: str, name: str, arguments: dict[str, Any], credential: Credential, allowed: AllowedHosts
) -> ActionResult:
    session, sent = outbound.SingleOriginTransport(url, allowed, credential), False

    async def once(client: Any) -> Any:
        nonlocal sent
        sent = True
        return await client.call_tool(name, arguments)

    try:
        result = await _talk(url, session, once, SECONDS)
    except outbound.RequestFailed as error:
        unauthorized = 401 in session.statuses
        unknown = sent and error.delivered and not unauthorized
        return ActionResult(str(error), failed=True, unknown=unknown, unauthorized=unauthorized)
    text = "\n".join(map(_text, result.content))
    if not text and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    text = credential.redact(storable(text))
    if len(text) > outbound.MAX_BYTES:
        text = text[: outbound.MAX_BYTES] + "\n[The reply was cut at 1 MB.]"
    return ActionResult(text or "The tool returned nothing.", failed=result.is_error)


async def _talk(
    url: str,
    session: outbound.SingleOriginTransport,
    work: Callable[[Any], Awaitable[T]],
    seconds: int,
) -> T:
    # It takes a second to load, in which the loop would serve nobody.
    sdk = await asyncio.to_thread(import_module, "mcp")
    transport = import_module("mcp.client.streamable_http").streamable_http_client
    done: list[T] = []
    try:
        async with asyncio.timeout(seconds), session.client() as http:
            streams = transport(url, http_client=http, max_sse_event_size=None)
            async with sdk.Client(streams, cache=None, validate_tool_results=False) as client:
                done.append(await work(client))
    except Exception as caught:
        # A fault in saying goodbye does not undo the answer.
        if not done:
            raise _failure(caught, session, sdk.MCPError, seconds) from None
    return done[0]


def _failure(
    error: BaseException, session: outbound.SingleOriginTransport, answered: Any, seconds: int
) -> outbound.RequestFailed:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    message, status = outbound.explain(error, seconds), max(session.statuses[-2:], default=0)
    if isinstance(error, answered) and status in (401, 403):
        message = _("The MCP server refused the credentials (HTTP %(status)d).") % {
            "status": status
        }
    elif isinstance(error, answered) and min(session.statuses, default=0) in (404, 405):
        message = _(
            "No MCP server answers over streamable HTTP here. Its address often ends in /mcp."
        )
    # These codes say that the request was not understood, so nothing was done.
    refused = getattr(error, "code", 0) in (-32601, -32602)
    return outbound.RequestFailed(session.credential.redact(storable(message))[:2000], not refused)


def _frozen(tool: Any, credential: Credential) -> McpTool:
    read_only = bool(tool.annotations and tool.annotations.read_only_hint)
    schema = Schemas(tool.input_schema).plain(tool.input_schema, f"{tool.name}.inputSchema")
    return McpTool(
        name=tool.name,
        description=credential.redact(storable(tool.description or tool.title or ""))[:4000],
        parameters={"properties": {}} | schema | {"type": "object"},
        read_only=read_only,
        asks=not read_only,
    )


def _text(block: Any) -> str:
    match block.type:
        case "text":
            return str(block.text)
        case "resource":
            return str(getattr(block.resource, "text", f"[A file: {block.resource.uri}]"))
        case "resource_link":
            return f"{block.name}: {block.uri}"
    return f"[{block.type}, which is not text]"
