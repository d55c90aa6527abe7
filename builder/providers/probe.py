"""The Test button: one real streamed call with a tool."""

import asyncio
import time
from dataclasses import dataclass
from typing import Literal

from django.utils.translation import gettext as _

from builder.providers import client
from builder.providers.accumulator import StreamAccumulator
from builder.providers.errors import ModelError
from builder.providers.types import ChatMessage, Prompt, ToolCall, ToolDefinition

# The message for a timeout says "two minutes".
TIMEOUT_SECONDS = 120
QUESTION = "What is the weather in Lisbon right now?"
WEATHER = ToolDefinition(
    name="get_weather",
    description="Get the current weather in a city.",
    parameters={"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
)


@dataclass(frozen=True)
class Verdict:
    """The outcome of a test or a change, as a notice shows it."""

    level: Literal["success", "warning", "error"]
    message: str


async def probe(
    endpoint: client.Endpoint, model: str, accumulator: StreamAccumulator | None = None
) -> Verdict:
    """Tests whether a model streams a reply and calls a tool."""
    accumulator = accumulator or StreamAccumulator(0)
    started = time.monotonic()
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            question: ChatMessage = {"role": "user", "content": QUESTION}
            await client.complete(endpoint, model, Prompt([question], [WEATHER]), accumulator)
    except TimeoutError:
        return Verdict("error", _("The model did not finish within two minutes."))
    except ModelError as error:
        return Verdict("error", str(error))
    problem = _problem_with(accumulator.response().calls)
    if problem:
        return Verdict("warning", problem)
    message = _("It works: the model streamed its reply and called a tool in %(seconds).1f s.")
    return Verdict("success", message % {"seconds": time.monotonic() - started})


def _problem_with(calls: list[ToolCall]) -> str:
    if not calls:
        return _(
            "The model answered, but did not call the test tool. "
            "It can chat; knowledge and functions may not work with it."
        )
    function = calls[0].as_chat_call()["function"]
    if function["name"] != WEATHER.name or "city" not in function["arguments"]:
        return _("The model called the test tool wrongly. Functions may be unreliable with it.")
    return ""
