import asyncio
import base64
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from django.core.files.base import ContentFile

from builder.functions.models import PrivateHost, Services
from builder.lib import outbound
from builder.lib.addresses import Allowed
from builder.lib.database import in_thread
from builder.providers import client
from builder.providers.errors import ModelError
from runs.tools import files
from runs.tools.base import Result, Setting, Tool, offer

MOST_BYTES = 50 * 2**20
# What a picture takes from a link's budget. Servers count them in many ways, or not at all.
TOKENS = 5000
OFFER = offer(
    "generate_image",
    "Draw a picture and show it to the user.",
    prompt=(str, "All that it should show."),
)


def tools(setting: Setting) -> list[Tool]:
    services = Services.get()
    if not (connection := services.image_connection):
        return []
    allowed = PrivateHost.objects.open_to(setting.owner_id)

    async def run(arguments: dict[str, Any]) -> Result:
        if await in_thread(setting.conversation.room) <= 0:
            return Result(text="This conversation has no more room for files.", failed=True)
        try:
            endpoint = connection.endpoint()
            drawn = await client.draw(endpoint, services.image_model, arguments["prompt"])
            hosts = [*allowed.hosts, urlsplit(endpoint.base_url).netloc]
            data = await _bytes(drawn, replace(allowed, hosts=hosts))
        except (ModelError, outbound.Failure, ValueError) as error:
            return Result(text=str(error), failed=True)
        if not (kind := files.picture_type(ContentFile(data))):
            return Result(text="The image server's reply is not a picture.", failed=True)
        name = f"picture.{kind.partition('/')[2]}"
        made = await asyncio.to_thread(files.store, name, ContentFile(data))
        return Result(text="The user now sees the picture. Do not link to it.", files=[made])

    return [Tool(OFFER, run, tokens=TOKENS, acts=True)]


async def _bytes(drawn: dict[str, Any], allowed: Allowed) -> bytes:
    url = str(drawn.get("url") or "data:,")
    if drawn.get("b64_json") or url.startswith("data:"):
        return base64.b64decode(str(drawn.get("b64_json") or url).rpartition(",")[2])
    reply = await outbound.fetch(outbound.Request("GET", url), allowed, None, MOST_BYTES)
    return b"" if reply.cut else reply.body
