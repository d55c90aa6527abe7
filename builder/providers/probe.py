"""The test of a model, by Test and before a save: one real streamed call with a tool."""

import asyncio
import difflib
import re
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
QUESTION: ChatMessage = {"role": "user", "content": "What is the weather in Lisbon right now?"}
WEATHER = ToolDefinition(
    name="get_weather",
    description="Get the current weather in a city.",
    parameters={"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
)
# How servers complain that a model cannot be given tools.
NO_TOOLS = re.compile(r"(?i)tool|function")


@dataclass(frozen=True)
class Verdict:
    """The outcome of a test or a change, as a notice shows it."""

    level: Literal["success", "warning", "error"]
    message: str
    # The field of the connection's form that an error is about, where that is known.
    field: Literal["", "base_url", "key", "model"] = ""

    @property
    def has_answered(self) -> bool:
        return self.level != "error"


async def probe(
    endpoint: client.Endpoint, model: str, accumulator: StreamAccumulator | None = None
) -> Verdict:
    """Tests whether a model streams a reply and calls a tool."""
    accumulator = accumulator or StreamAccumulator(0)
    started = time.monotonic()
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await _ask(endpoint, model, accumulator)
    except TimeoutError:
        return Verdict("error", _("The model did not finish within two minutes."))
    except ModelError as error:
        return await _diagnose(endpoint, model, error)
    response = accumulator.response()
    if not (response.text.strip() or response.calls):
        return Verdict("error", _("The model server replied, but the model's answer was empty."))
    problem = _problem_with(response.calls)
    if problem:
        return Verdict("warning", problem)
    message = _("It works: the model answered in %(seconds).1f s, and can use actions.")
    return Verdict("success", message % {"seconds": time.monotonic() - started})


async def _ask(endpoint: client.Endpoint, model: str, accumulator: StreamAccumulator) -> None:
    """Asks with the tool or, if the server refuses that, without. Such a model can still chat."""
    try:
        await client.complete(endpoint, model, Prompt([QUESTION], [WEATHER]), accumulator)
    except ModelError as error:
        if error.is_about_account or error.retryable or not NO_TOOLS.search(str(error)):
            raise
        accumulator.reset()
        await client.complete(endpoint, model, Prompt([QUESTION], []), accumulator)


async def _diagnose(endpoint: client.Endpoint, model: str, error: ModelError) -> Verdict:
    """Says which field is at fault. A 404, for one, may be for the address or for the model."""
    message = str(error)
    if endpoint.builtin:
        return Verdict("error", message)
    if error.is_about_account:
        return Verdict("error", message, "key")
    try:
        names = await client.list_models(endpoint)
    except ModelError as listing_error:
        return Verdict("error", message, field_at_fault(listing_error))
    if not names or model in names:
        return Verdict("error", message)
    by_lower_case = {name.lower(): name for name in names}
    for nearest in difflib.get_close_matches(model.lower(), by_lower_case, n=1):
        hint = _("Did you mean “%(name)s”? %(error)s")
        message = hint % {"name": by_lower_case[nearest], "error": message}
    return Verdict("error", message, "model")


def field_at_fault(listing_error: ModelError) -> Literal["base_url", "key"]:
    """The field to blame when a server will not list its models."""
    return "key" if listing_error.is_about_account else "base_url"


def _problem_with(calls: list[ToolCall]) -> str:
    if not calls:
        return _(
            "The model answered, but did not use function calling. "
            "It can chat; knowledge and actions may not work with it."
        )
    function = calls[0].as_chat_call()["function"]
    if function["name"] != WEATHER.name or "city" not in function["arguments"]:
        return _("The model answered, but its function calling was wrong. Actions may fail.")
    return ""
