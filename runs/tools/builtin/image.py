import asyncio
import base64
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from django.core.files.base import ContentFile

from builder.functions.models import PrivateHost, Services
from builder.lib import outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.database import in_thread
from builder.providers import client
from builder.providers.errors import ModelError
from runs.tools import files
from runs.tools.base import Tool, ToolContext, ToolResult, define_tool

MAX_BYTES = 50 * 2**20
# What a picture takes from a link's budget. Servers count them in many ways, or not at all.
TOKENS = 5000
DEFINITION = define_tool(
    "generate_image",
    "Draw a picture and show it to the user.",
    prompt=(str, "All that it should show."),
)


def tools(setting: ToolContext) -> list[Tool]:
    services = Services.get()
    if not (connection := services.image_connection):
        return []
    allowed = PrivateHost.objects.open_to(setting.owner_id)

    async def run(arguments: dict[str, Any]) -> ToolResult:
        if await in_thread(setting.conversation.room) <= 0:
            return ToolResult(text="This conversation has no more room for files.", failed=True)
        try:
            endpoint = connection.endpoint()
            drawn = await client.draw(endpoint, services.image_model, arguments["prompt"])
            hosts = [*allowed.hosts, urlsplit(endpoint.base_url).netloc]
            data = await _bytes(drawn, replace(allowed, hosts=hosts))
        except (ModelError, outbound.RequestFailed, ValueError) as error:
            return ToolResult(text=str(error), failed=True)
        if not (kind := files.picture_type(ContentFile(data))):
            return ToolResult(text="The image server's reply is not a picture.", failed=True)
        name = f"picture.{kind.partition('/')[2]}"
        made = await asyncio.to_thread(files.store, name, ContentFile(data))
        return ToolResult(text="The user now sees the picture. Do not link to it.", files=[made])

    return [Tool(DEFINITION, run, tokens=TOKENS, has_side_effects=True)]


async def _bytes(drawn: dict[str, Any], allowed: AllowedHosts) -> bytes:
    url = str(drawn.get("url") or "data:,")
    if drawn.get("b64_json") or url.startswith("data:"):
        return base64.b64decode(str(drawn.get("b64_json") or url).rpartition(",")[2])
    reply = await outbound.fetch(outbound.OutboundRequest("GET", url), allowed, None, MAX_BYTES)
    return b"" if reply.cut else reply.body
