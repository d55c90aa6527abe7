"""Builds a request to the Messages API, and says how its models differ in what they take."""

import json
from collections.abc import Callable
from typing import Any

from builder.providers.apis.anthropic import tools, turns
from builder.providers.apis.base import ModelRequest, Quirk
from builder.providers.types import ChatMessage, Prompt

QUIRKS = {
    "max_tokens": Quirk(r"max_tokens: \d+ > (\d+)"),
    # Older models want room in the context for all of `max_tokens`.
    "full_context": Quirk(r"max_tokens.? exceed context limit", is_lasting=False),
    "always_thinks": Quirk(r"thinking\.type\.disabled.{0,10} is not supported"),
    # Older models think within a budget, and know nothing of effort.
    "thinks_within_budget": Quirk(
        r"adaptive.{0,30} not supported|not support.{0,20}(adaptive|the effort parameter)"
        r"|tag \W*adaptive|thinking\.type: input should be"
    ),
    # Newer ones refuse thinking once anything before it has changed, even the date, unless they
    # are told to drop it.
    "binds_thinking": Quirk(r"bound to a different conversation"),
    "stale_thinking": Quirk(r"invalid \W*(signature|data)\W* in|cannot be modified", False),
    "refuses_format": Quirk(r"output_config\.format|output.format|structured.output", False),
}
# A request must have a limit. This one leaves room for thinking and for a long call.
DEFAULT_MAX_TOKENS = 32_000
FULL_CONTEXT_MAX_TOKENS = 4096
MIN_THINKING_BUDGET = 1024
THINKING_BUDGETS = {"low": 2048, "medium": 8192}
HIGH_THINKING_BUDGET = 16_000
# Of the other settings, the seed, the biases, the penalties and verbosity have no counterpart.
SAMPLING_SETTINGS = ("temperature", "top_p")
REPLY_IN_JSON = "Reply with one JSON object and nothing else: no other text and no code fence."

FormatMaker = Callable[[dict[str, Any]], dict[str, Any] | None]


def build(model: str, prompt: Prompt, make_format: FormatMaker) -> ModelRequest:
    max_tokens = _max_tokens(prompt)
    thinking, output_config = _thinking_and_effort(prompt, max_tokens)
    is_thinking_off = thinking.get("type") == "disabled"
    with_thinking = not is_thinking_off and "stale_thinking" not in prompt.quirks
    messages = turns.build(prompt.messages, with_thinking)
    # The next call begins with the earlier turns, and after a tool's result with the last too.
    if len(messages) > 1:
        turns.mark_for_cache(messages[-2]["content"])
    if prompt.tools:
        turns.mark_for_cache(messages[-1]["content"])
    system = _system(prompt)
    schema = _schema(prompt)
    if schema is not None:
        is_usable = schema and _is_closed(schema) and "refuses_format" not in prompt.quirks
        output_format = make_format(schema) if is_usable else None
        if output_format:
            output_config["format"] = output_format
        else:
            fits = f" It must fit this JSON Schema: {json.dumps(schema, ensure_ascii=False)}"
            system += turns.text_blocks(REPLY_IN_JSON + (fits if schema else ""))
    parameters = {
        "model": model,
        "max_tokens": max_tokens,
        "system": system,
        "messages": messages,
        "tools": [tools.definition(tool) for tool in prompt.tools],
        "tool_choice": _tool_choice(prompt.settings),
        "thinking": thinking,
        "output_config": output_config,
    }
    given = {name: value for name, value in parameters.items() if value}
    return ModelRequest(given, _settings(prompt.settings))


def _max_tokens(prompt: Prompt) -> int:
    limits = [prompt.settings.get("max_tokens") or DEFAULT_MAX_TOKENS]
    if "max_tokens" in prompt.quirks:
        limits.append(int(prompt.quirks["max_tokens"]))
    if "full_context" in prompt.quirks:
        limits.append(FULL_CONTEXT_MAX_TOKENS)
    return min(limits)


def _system(prompt: Prompt) -> list[turns.Block]:
    """The instructions, which are cached with the tools, and then what differs between people."""
    texts = [message["content"] or "" for message in prompt.messages if message["role"] == "system"]
    whole = "\n\n".join(texts)
    instructions = prompt.instructions if whole.startswith(prompt.instructions) else ""
    blocks = turns.text_blocks(instructions)
    turns.mark_for_cache(blocks)
    return blocks + turns.text_blocks(whole.removeprefix(instructions).lstrip())


def _thinking_and_effort(prompt: Prompt, max_tokens: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """A request's `thinking` and `output_config`. Empty ones leave the model as it is."""
    effort = prompt.settings.get("reasoning_effort")
    if effort == "none" and "always_thinks" not in prompt.quirks:
        return {"type": "disabled"}, {}
    if effort in ("none", "minimal"):
        effort = "low"
    is_forced = _tool_choice(prompt.settings).get("type") in ("any", "tool")
    opening = _opening_of_turn(prompt.messages)
    opening_blocks = opening.get("content_blocks") if opening else None
    if effort and "thinks_within_budget" in prompt.quirks:
        budget = min(THINKING_BUDGETS.get(effort, HIGH_THINKING_BUDGET), max_tokens // 2)
        began_thinking = opening_blocks and opening_blocks[0]["type"] in turns.THINKING_TYPES
        can_go_on = not opening or (began_thinking and "stale_thinking" not in prompt.quirks)
        if is_forced or not can_go_on or budget < MIN_THINKING_BUDGET:
            return {"type": "disabled"}, {}
        return {"type": "enabled", "budget_tokens": budget}, {}
    thinking: dict[str, Any] = {}
    began_elsewhere = opening and opening_blocks is None
    if effort and not (is_forced or began_elsewhere):
        thinking = {"type": "adaptive", "display": "summarized"}
    if "binds_thinking" in prompt.quirks:
        binding = {"prefix_mismatch_behavior": "drop_block"}
        thinking |= {"type": "adaptive", "block_binding": binding}
    return thinking, {"effort": effort} if effort else {}


def _opening_of_turn(messages: list[ChatMessage]) -> ChatMessage | None:
    """The assistant's first message since the user's last, if it has begun to call tools."""
    opening = None
    for message in reversed(messages):
        if message["role"] == "user":
            break
        if message["role"] == "assistant":
            opening = message
    return opening


def _tool_choice(settings: dict[str, Any]) -> dict[str, Any]:
    asked = settings.get("tool_choice")
    choice: dict[str, Any] = {}
    if isinstance(asked, dict):
        choice = {"type": "tool", "name": asked["function"]["name"]}
    elif asked == "required":
        choice = {"type": "any"}
    if settings.get("parallel_tool_calls") is False:
        choice = {"type": "auto", "disable_parallel_tool_use": True} | choice
    return choice


def _settings(settings: dict[str, Any]) -> dict[str, Any]:
    # The default of each is 1, and a model may refuse to be sent even that.
    sent = {name: settings[name] for name in SAMPLING_SETTINGS if settings.get(name, 1) != 1}
    stops = [stop for stop in stop_sequences(settings) if stop.strip()]
    if stops:
        sent["stop_sequences"] = stops
    return sent


def stop_sequences(settings: dict[str, Any]) -> list[str]:
    stop = settings.get("stop") or []
    return [stop] if isinstance(stop, str) else list(stop)


def _schema(prompt: Prompt) -> dict[str, Any] | None:
    """The schema of the reply: empty for any JSON object, and None for text."""
    response_format = prompt.settings.get("response_format") or {"type": "text"}
    if response_format["type"] == "text":
        return prompt.schema
    return dict(response_format.get("json_schema", {}).get("schema", {}))


def _is_closed(value: object) -> bool:
    """Whether each object in a schema names all its fields. Structured outputs allow no others."""
    if isinstance(value, list):
        return all(map(_is_closed, value))
    if not isinstance(value, dict):
        return True
    allows_others = value.get("additionalProperties", not value.get("properties"))
    if value.get("type") == "object" and allows_others is not False:
        return False
    return all(map(_is_closed, value.values()))
