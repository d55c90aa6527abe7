"""generate_image: draws a picture with the image model that the admin has chosen."""

import asyncio
import base64
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from django.core.files.base import ContentFile
from django.utils.translation import gettext_lazy

from builder.functions.models import PrivateHost, Services
from builder.lib import outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.database import in_thread
from builder.providers import client
from builder.providers.errors import ModelError
from builder.providers.types import GeneratedImage
from runs.tools import files
from runs.tools.base import Tool, ToolContext, ToolResult, define_tool
from runs.tools.cards import Card

NAME = "generate_image"
CARDS = {NAME: Card("picture", gettext_lazy("Draw"))}
MAX_BYTES = 50 * 2**20
# What a picture takes from a link's budget. Servers count them in many ways, or not at all.
TOKENS = 5000
DEFINITION = define_tool(
    NAME,
    "Draw a picture and show it to the user.",
    prompt=(str, "All that it should show."),
)


def tools(context: ToolContext) -> list[Tool]:
    services = Services.get()
    connection = services.image_connection
    if not connection:
        return []
    allowed = PrivateHost.objects.open_to(context.owner_id)

    async def run(arguments: dict[str, Any]) -> ToolResult:
        if await in_thread(context.conversation.free_bytes) <= 0:
            return ToolResult(text="This conversation has no more room for files.", failed=True)
        try:
            endpoint = connection.endpoint()
            drawn = await client.draw(endpoint, services.image_model, arguments["prompt"])
            hosts = [*allowed.hosts, urlsplit(endpoint.base_url).netloc]
            data = await _bytes(drawn, replace(allowed, hosts=hosts))
        except (ModelError, outbound.RequestFailed, ValueError) as error:
            return ToolResult(text=str(error), failed=True)
        media_type = files.picture_type(ContentFile(data))
        if not media_type:
            return ToolResult(text="The image server's reply is not a picture.", failed=True)
        name = f"picture.{media_type.removeprefix('image/')}"
        made = await asyncio.to_thread(files.store, name, ContentFile(data))
        return ToolResult(text="The user now sees the picture. Do not link to it.", files=[made])

    return [Tool(DEFINITION, run, tokens=TOKENS, has_side_effects=True)]


async def _bytes(drawn: GeneratedImage, allowed: AllowedHosts) -> bytes:
    """The picture in an image server's reply, which holds its bytes or its address."""
    url = drawn.url or "data:,"
    if drawn.base64 or url.startswith("data:"):
        return base64.b64decode((drawn.base64 or url).rpartition(",")[2])
    reply = await outbound.fetch(outbound.OutboundRequest("GET", url), allowed, None, MAX_BYTES)
    return b"" if reply.cut else reply.body
