"""A prompt's messages as the turns of the Messages API: the user's and the assistant's, in turn."""

import json
from typing import Any

from builder.providers.apis.anthropic.tools import alias
from builder.providers.apis.call_ids import with_plain_ids
from builder.providers.types import ChatMessage

Block = dict[str, Any]
THINKING_TYPES = ("thinking", "redacted_thinking")
CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


def build(messages: list[ChatMessage], with_thinking: bool) -> list[dict[str, Any]]:
    """The turns of a request. The user has the first and the last, and none is empty."""
    turns: list[dict[str, Any]] = []
    for message in with_plain_ids(messages):
        if message["role"] == "system":
            continue
        if message["role"] == "assistant":
            role, blocks = "assistant", _assistant_blocks(message, with_thinking)
        elif message["role"] == "tool":
            role, blocks = "user", [_result_block(message)]
        else:
            role, blocks = "user", _content(message)
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    for turn in turns:
        turn["content"].sort(key=lambda block: block["type"] != "tool_result")
    if not turns or turns[0]["role"] != "user":
        turns.insert(0, {"role": "user", "content": text_blocks("(The conversation begins.)")})
    if turns[-1]["role"] != "user":
        turns.append({"role": "user", "content": text_blocks("(Go on.)")})
    return turns


def mark_for_cache(blocks: list[Block]) -> None:
    """Has the server cache the prompt up to the last of these blocks."""
    if blocks and blocks[-1]["type"] not in THINKING_TYPES:
        blocks[-1] = blocks[-1] | CACHE_MARK


def text_blocks(text: str | None) -> list[Block]:
    """A block for this text, or none for a blank one, which the server would refuse."""
    return [{"type": "text", "text": text}] if text and text.strip() else []


def _content(message: ChatMessage) -> list[Block]:
    pictures = [_picture_block(url) for url in message.get("pictures", [])]
    return [*pictures, *text_blocks(message["content"])]


def _picture_block(data_url: str) -> Block:
    media_type, _separator, data = data_url.removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def _result_block(message: ChatMessage) -> Block:
    block: Block = {"type": "tool_result", "tool_use_id": message["tool_call_id"]}
    content = _content(message)
    if content:
        block["content"] = content
    return block


def _assistant_blocks(message: ChatMessage, with_thinking: bool) -> list[Block]:
    """The message's thinking, text and calls, in the order that the model gave them."""
    text = message["content"] or ""
    calls = [_call_block(call) for call in message.get("tool_calls", [])]
    if not (text.strip() or calls):
        return []
    kept = message.get("content_blocks", [])
    if len(text) != sum(block["length"] for block in kept if block["type"] == "text"):
        # The text is not as the model wrote it, so only the thinking keeps its place.
        kept = [block for block in kept if block["type"] in THINKING_TYPES]
    blocks: list[Block] = []
    for block in kept:
        if block["type"] == "text":
            blocks += text_blocks(text[: block["length"]])
            text = text[block["length"] :]
        elif block["type"] == "tool_use" and calls:
            blocks.append(calls.pop(0))
        elif block["type"] in THINKING_TYPES and with_thinking:
            blocks.append(block)
    return [*blocks, *text_blocks(text), *calls]


def _call_block(call: dict[str, Any]) -> Block:
    function = call["function"]
    arguments = {alias(name): value for name, value in json.loads(function["arguments"]).items()}
    return {"type": "tool_use", "id": call["id"], "name": function["name"], "input": arguments}
