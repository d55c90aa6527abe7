"""A model's reasoning on its way back through Chat Completions, where each server has its rules."""

from collections.abc import Iterable
from typing import Any

from builder.providers.apis.base import Quirk
from builder.providers.types import ChatMessage, Prompt, without_reasoning

QUIRKS = {
    # DeepSeek and Kimi.
    "reasoning_on_every_turn": Quirk(
        r"reasoning_content.{0,60}(passed back|is missing)|missing\W+reasoning_content"
    ),
    # Gemini.
    "signature_on_every_call": Quirk(r"missing.{0,20}thought.?signature"),
    # A server that gives reasoning and does not take it back.
    "no_reasoning": Quirk(
        r"messages.{0,80}(reasoning|extra_content).{0,80}(unsupported|not permitted)"
    ),
    # The key has changed since, or the messages that the reasoning was signed for.
    "stale_reasoning": Quirk(
        r"(invalid|corrupted)\W+(thought.)?signature|signature is not valid|encrypted.content",
        is_lasting=False,
    ),
}
# For a turn that has no reasoning. Some servers take an empty text for a missing one.
NO_REASONING = " "
# What Gemini's documentation gives for a call that Gemini did not make.
NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
# The types of OpenRouter's `reasoning_details` that come in fragments, with the field that does.
STREAMED_FIELDS = {"reasoning.text": "text", "reasoning.summary": "summary"}


def with_wanted_reasoning(prompt: Prompt) -> list[ChatMessage]:
    """The prompt's messages, with the reasoning that its server wants on the assistant's."""
    is_wanted_on_all = "reasoning_on_every_turn" in prompt.quirks
    is_refused = "no_reasoning" in prompt.quirks or "stale_reasoning" in prompt.quirks
    messages = []
    for message in prompt.messages:
        if message["role"] == "assistant":
            # With no tools on offer, an answer's reasoning is ignored at best.
            if is_refused or not (prompt.tools or "tool_calls" in message):
                message = without_reasoning(message)
            # Those that 0.1.0 stored are still in fragments.
            if "reasoning_details" in message:
                details = merged_details(message["reasoning_details"])
                message = message | {"reasoning_details": details}
            if is_wanted_on_all and not message.get("reasoning_content"):
                message = message | {"reasoning_content": NO_REASONING}
            if "signature_on_every_call" in prompt.quirks and "tool_calls" in message:
                # Of calls that are made together, only the first is signed.
                first, *others = message["tool_calls"]
                signed = {"extra_content": NO_SIGNATURE} | first
                message = message | {"tool_calls": [signed, *others]}
        messages.append(message)
    return messages


def merged_details(fragments: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Whole `reasoning_details` from their fragments. A signature holds only for the whole."""
    groups: list[list[dict[str, Any]]] = []
    open_groups: dict[tuple[str, object], list[dict[str, Any]]] = {}
    for fragment in fragments:
        kind = fragment.get("type", "")
        if kind not in STREAMED_FIELDS:
            # What follows a sealed block is a new one, though it may have the same index.
            open_groups.clear()
            groups.append([fragment])
            continue
        key = (kind, fragment.get("index"))
        if key not in open_groups:
            open_groups[key] = []
            groups.append(open_groups[key])
        open_groups[key].append(fragment)
        if fragment.get("signature") and len(open_groups[key]) > 1:
            del open_groups[key]
    return [_joined(group) for group in groups]


def _joined(fragments: list[dict[str, Any]]) -> dict[str, Any]:
    whole = dict(fragments[0])
    if len(fragments) > 1:
        for fragment in fragments:
            whole |= {name: value for name, value in fragment.items() if value}
        field = STREAMED_FIELDS[whole["type"]]
        whole[field] = "".join(fragment.get(field) or "" for fragment in fragments)
    return whole
