"""OpenAI's Chat Completions API. Most servers speak it, and they disagree on much of its form."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import openai

from builder.providers.accumulator import StreamAccumulator
from builder.providers.apis import chat_reasoning
from builder.providers.apis.base import ModelRequest
from builder.providers.apis.call_ids import with_plain_ids
from builder.providers.apis.openai_compatible import (
    SCHEMA_COMPLAINT,
    OpenAiApi,
    OpenAiReader,
    arguments_text,
    content_text,
    json_schema_format,
)
from builder.providers.types import ChatMessage, Prompt, ToolCall

# Servers' names for reasoning. All but "thinking" are sent back as they came.
REASONING_TEXT_FIELDS = ("reasoning_content", "reasoning")
RETURNED_REASONING_FIELDS = {*REASONING_TEXT_FIELDS, "reasoning_details"}
REASONING_FIELDS = {*RETURNED_REASONING_FIELDS, "thinking"}
MESSAGE_FIELDS = {"role", "content", "tool_calls", "tool_call_id", *RETURNED_REASONING_FIELDS}


@dataclass(slots=True)
class CallFragment:
    """A piece of a tool call. A server may leave out, or repeat, any part of it."""

    index: int | None
    id: str
    name: str
    arguments: str


class ChatCompletionsReader(OpenAiReader):
    """Reads the chunks of a chat completion."""

    def __init__(self, accumulator: StreamAccumulator) -> None:
        super().__init__(accumulator)
        # Each call so far, after the index that its first fragment had.
        self._calls: list[tuple[int | None, ToolCall]] = []
        self._detail_fragments: list[dict[str, Any]] = []

    def read_object(self, event: dict[str, Any]) -> None:
        accumulator = self.accumulator
        # Even an empty chunk shows this.
        accumulator.is_prompt_read = True
        usage = event.get("usage")
        if usage:
            counts = ("prompt_tokens", "completion_tokens", "total_tokens")
            self.set_usage(*map(usage.get, counts))
        if not event.get("choices"):
            return
        choice = event["choices"][0]
        if choice.get("finish_reason"):
            accumulator.set_finish_reason(choice["finish_reason"])
        # A server that cannot stream sends the whole message at once.
        delta = choice.get("delta") or choice.get("message") or {}
        if not REASONING_FIELDS.isdisjoint(delta):
            self._read_reasoning(delta)
        accumulator.add_text(
            content_text(delta.get("content")) or content_text(delta.get("refusal"))
        )
        for tool_call in delta.get("tool_calls") or []:
            self._read_tool_call(tool_call)

    def end(self) -> None:
        if self._detail_fragments:
            details = chat_reasoning.merged_details(self._detail_fragments)
            self.accumulator.set_extra("reasoning_details", details)

    def _read_reasoning(self, delta: dict[str, Any]) -> None:
        # The same words may come under several names, and are shown only once.
        thinking = ""
        for field in REASONING_TEXT_FIELDS:
            piece = delta.get(field)
            if isinstance(piece, str):
                self.accumulator.add_extra_text(field, piece)
                thinking = thinking or piece
        details = delta.get("reasoning_details")
        if details:
            self._detail_fragments += details
            thinking = thinking or "".join(map(_detail_text, details))
        self.accumulator.add_thinking(thinking or content_text(delta.get("thinking")))

    def _read_tool_call(self, tool_call: dict[str, Any]) -> None:
        function = tool_call.get("function") or {}
        fragment = CallFragment(
            index=tool_call.get("index"),
            id=tool_call.get("id") or "",
            name=function.get("name") or "",
            arguments=arguments_text(function.get("arguments")),
        )
        call = self._call_for(fragment)
        self.accumulator.add_to_call(
            call, id=fragment.id, name=fragment.name, arguments=fragment.arguments
        )
        # Gemini's signature for the call.
        if "extra_content" in tool_call:
            call.extra["extra_content"] = tool_call["extra_content"]

    def _call_for(self, fragment: CallFragment) -> ToolCall:
        """The call that this fragment belongs to, which may be a new one."""
        previous = self._latest_match(fragment)
        if previous and not _begins_another_call(previous, fragment):
            return previous
        call = self.accumulator.start_call()
        if previous and not fragment.name:
            call.name = previous.name
        self._calls.append((fragment.index, call))
        return call

    def _latest_match(self, fragment: CallFragment) -> ToolCall | None:
        """The last call whose index fits the fragment's. One with the same id is preferred."""
        latest = None
        for index, call in reversed(self._calls):
            if fragment.index is not None and index not in (fragment.index, None):
                continue
            if not fragment.id or call.id == fragment.id:
                return call
            latest = latest or call
        return latest


class ChatCompletionsApi(OpenAiApi):
    """Chat Completions, whose terms `Prompt` already uses."""

    label = "Chat Completions"
    path = "/chat/completions"
    reader_class = ChatCompletionsReader
    optional_parameters = {"stream_options": "stream_options", "response_format": SCHEMA_COMPLAINT}
    # Many servers ignore the newer name, and OpenAI's newer models refuse the older.
    alternative_names = {"max_tokens": "max_completion_tokens"}
    quirks = chat_reasoning.QUIRKS

    def build_request(self, model: str, prompt: Prompt) -> ModelRequest:
        messages = with_plain_ids(chat_reasoning.with_wanted_reasoning(prompt), keep_own=True)
        parameters: dict[str, Any] = {
            "model": model,
            "messages": _messages(messages),
            "stream_options": {"include_usage": True},
        }
        if prompt.tools:
            parameters["tools"] = [
                {"type": "function", "function": tool.model_dump()} for tool in prompt.tools
            ]
        if prompt.schema:
            parameters["response_format"] = {
                "type": "json_schema",
                "json_schema": json_schema_format(prompt.schema),
            }
        return ModelRequest(parameters, dict(prompt.settings))

    def create(
        self, sdk: openai.AsyncOpenAI, body: dict[str, Any], headers: dict[str, Any]
    ) -> AbstractAsyncContextManager[openai.AsyncAPIResponse[Any]]:
        return sdk.chat.completions.with_streaming_response.create(
            model="", messages=[], stream=True, extra_body=body, extra_headers=headers
        )


def _messages(messages: list[ChatMessage]) -> list[dict[str, Any]]:
    """The messages for a request. A result can only be text, so its pictures follow the results."""
    sent = []
    for are_results, group in groupby(messages, lambda message: message["role"] == "tool"):
        pictures = []
        for message in group:
            if are_results and message.get("pictures"):
                note = f"The call {message['tool_call_id']} also gave these pictures:"
                pictures += _parts(note, message["pictures"])
            sent.append(_message(message))
        if pictures:
            sent.append({"role": "user", "content": pictures})
    return sent


def _message(message: ChatMessage) -> dict[str, Any]:
    fields = {name: value for name, value in message.items() if name in MESSAGE_FIELDS}
    if message["role"] == "user" and message.get("pictures"):
        fields["content"] = _parts(message["content"], message["pictures"])
    return fields


def _parts(text: str | None, pictures: list[str]) -> list[dict[str, Any]]:
    images = [{"type": "image_url", "image_url": {"url": url}} for url in pictures]
    return [{"type": "text", "text": text}, *images]


def _detail_text(detail: dict[str, Any]) -> str:
    return detail.get("text") or detail.get("summary") or ""


def _begins_another_call(previous: ToolCall, fragment: CallFragment) -> bool:
    if fragment.name and previous.name:
        has_other_id = fragment.id and previous.id and fragment.id != previous.id
        if fragment.name != previous.name or has_other_id:
            return True
    # With no id or index to go by, a second object after a complete one is the only sign.
    if not fragment.arguments.lstrip().startswith("{"):
        return False
    if not previous.arguments.rstrip().endswith("}"):
        return False
    try:
        previous.parsed_arguments()
    except ValueError:
        return False
    return True
