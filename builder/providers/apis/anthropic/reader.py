"""Reads the events of a reply from the Messages API."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from builder.providers import errors
from builder.providers.accumulator import StreamAccumulator
from builder.providers.apis.anthropic.tools import names_by_alias
from builder.providers.apis.base import ReplyReader
from builder.providers.types import ToolCall, ToolDefinition

# Any other reason is "stop".
FINISH_REASONS = {
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "content_filter",
}
# Tokens that were written to the cache, or read from it, are not among `input_tokens`.
PROMPT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


@dataclass(slots=True)
class ContentBlock:
    """One block of a reply, with the pieces of its text or thinking."""

    fields: dict[str, Any]
    pieces: list[str] = field(default_factory=list)
    call: ToolCall | None = None

    def to_keep(self) -> dict[str, Any]:
        """The block for `ChatMessage.content_blocks`."""
        kind = self.fields["type"]
        if kind == "text":
            return {"type": kind, "length": sum(map(len, self.pieces))}
        if kind == "tool_use":
            return {"type": kind}
        if kind == "thinking":
            return self.fields | {"thinking": "".join(self.pieces)}
        return self.fields


class MessagesReader(ReplyReader):
    """Reads a stream of content blocks, or a whole message.

    The server refuses a stop sequence that is only whitespace, so `blank_stops` end the text here.
    """

    def __init__(
        self,
        accumulator: StreamAccumulator,
        tools: Sequence[ToolDefinition] = (),
        blank_stops: Sequence[str] = (),
    ) -> None:
        super().__init__(accumulator)
        self._tools = tools
        self._blank_stops = blank_stops
        # The whitespace at the end of the text, which may be the start of one of those.
        self._held_space = ""
        self._has_met_stop = False
        self._blocks: dict[int, ContentBlock] = {}
        self._usage: dict[str, Any] = {}
        self._has_stopped = False

    def read(self, event: bytes) -> None:
        parsed = json.loads(event)
        kind = parsed["type"]
        if kind == "content_block_delta":
            self._add_to_block(self._blocks[parsed["index"]], parsed["delta"])
        elif kind == "content_block_start":
            self._start_block(parsed["index"], parsed["content_block"])
        elif kind == "message_start":
            self.accumulator.is_prompt_read = True
            self._usage = parsed["message"].get("usage") or {}
        elif kind == "message_delta":
            self._read_ending(parsed["delta"].get("stop_reason"), parsed.get("usage") or {})
        elif kind == "message_stop":
            self._has_stopped = True
        elif kind == "error":
            raise errors.failed_while_answering(parsed)
        elif kind == "message":
            # A server that cannot stream sends the whole message at once.
            for index, block in enumerate(parsed["content"]):
                self._start_block(index, block)
            self._read_ending(parsed["stop_reason"], parsed.get("usage") or {})
            self._has_stopped = True

    @property
    def is_complete(self) -> bool:
        return self._has_stopped

    def end(self) -> None:
        self.accumulator.add_text(self._held_space)
        if self._has_met_stop:
            self.accumulator.set_finish_reason("stop")
        for block in self._blocks.values():
            if block.call:
                self._end_call(block.call, block.fields.get("input"))
        blocks = [block.to_keep() for block in self._blocks.values()]
        self.accumulator.set_extra("content_blocks", blocks)

    def _start_block(self, index: int, fields: dict[str, Any]) -> None:
        block = self._blocks[index] = ContentBlock(fields)
        if fields["type"] == "tool_use" and not self._has_met_stop:
            block.call = self.accumulator.start_call()
            self.accumulator.add_to_call(block.call, id=fields["id"], name=fields["name"])
        elif fields["type"] in ("text", "thinking"):
            self._add_to_block(block, fields)

    def _add_to_block(self, block: ContentBlock, delta: dict[str, Any]) -> None:
        kind = delta["type"]
        if kind in ("text_delta", "text"):
            block.pieces.append(delta["text"])
            self.accumulator.add_text(self._before_stop(delta["text"]))
        elif kind in ("thinking_delta", "thinking"):
            block.pieces.append(delta["thinking"])
            self.accumulator.add_thinking(delta["thinking"])
        elif kind == "signature_delta":
            block.fields["signature"] = (block.fields.get("signature") or "") + delta["signature"]
        elif kind == "input_json_delta" and block.call:
            self.accumulator.add_to_call(block.call, arguments=delta["partial_json"])

    def _before_stop(self, piece: str) -> str:
        """As much of the text as is now known to come before any of the blank stops."""
        if not self._blank_stops:
            return piece
        if self._has_met_stop:
            return ""
        text = self._held_space + piece
        places = [text.index(stop) for stop in self._blank_stops if stop in text]
        self._has_met_stop = bool(places)
        end = min(places, default=len(text.rstrip()))
        self._held_space = "" if places else text[end:]
        return text[:end]

    def _end_call(self, call: ToolCall, whole_input: object) -> None:
        """Gives a call the arguments that were not streamed, and their own names back."""
        if whole_input and not call.arguments:
            arguments = json.dumps(whole_input, ensure_ascii=False)
            self.accumulator.add_to_call(call, arguments=arguments)
        tool = next((tool for tool in self._tools if tool.name == call.name), None)
        names = names_by_alias(tool) if tool else {}
        if names:
            with suppress(ValueError):
                given = call.parsed_arguments()
                renamed = {names.get(name, name): value for name, value in given.items()}
                call.arguments = json.dumps(renamed, ensure_ascii=False)

    def _read_ending(self, reason: str | None, usage: dict[str, Any]) -> None:
        # The counts are running totals, so a later one replaces an earlier one.
        self._usage |= {name: count for name, count in usage.items() if count is not None}
        prompt_tokens = sum(self._usage.get(name) or 0 for name in PROMPT_COUNTS)
        self.accumulator.set_usage(prompt_tokens, self._usage.get("output_tokens"))
        if reason == "schema_enforcement_failed":
            raise errors.failed_while_answering(reason)
        if reason:
            self.accumulator.set_finish_reason(FINISH_REASONS.get(reason, "stop"))
