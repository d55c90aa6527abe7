"""The Test button: one real streamed call with a tool."""

import asyncio
import time
from dataclasses import dataclass

from django.utils.translation import gettext as _

from builder.providers import client
from builder.providers.accumulator import StreamAccumulator
from builder.providers.errors import ModelError
from builder.providers.types import ChatMessage, Prompt, ToolDefinition

SECONDS = 120
QUESTION = "What is the weather in Lisbon right now?"
WEATHER = ToolDefinition(
    name="get_weather",
    description="Get the current weather in a city.",
    parameters={"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
)


@dataclass(frozen=True)
class Verdict:
    level: str  # success, warning or error
    message: str


async def probe(
    endpoint: client.Endpoint, model: str, into: StreamAccumulator | None = None
) -> Verdict:
    accumulator = into or StreamAccumulator(0)
    started = time.monotonic()
    try:
        async with asyncio.timeout(SECONDS):
            question: ChatMessage = {"role": "user", "content": QUESTION}
            await client.complete(endpoint, model, Prompt([question], [WEATHER]), accumulator)
    except TimeoutError:
        return Verdict("error", _("The model did not finish within two minutes."))
    except ModelError as error:
        return Verdict("error", str(error))
    if problem := _problem(accumulator):
        return Verdict("warning", problem)
    works = _("It works: the model streamed its reply and called a tool in %(seconds).1f s.")
    return Verdict("success", works % {"seconds": time.monotonic() - started})


def _problem(accumulator: StreamAccumulator) -> str:
    calls = [call.as_chat_call()["function"] for call in accumulator.response().calls]
    if not calls:
        return _(
            "The model answered, but did not call the test tool. "
            "It can chat; knowledge and functions may not work with it."
        )
    if calls[0]["name"] != WEATHER.name or "city" not in calls[0]["arguments"]:
        return _("The model called the test tool wrongly. Functions may be unreliable with it.")
    return ""
