"""OpenAI's Responses API, used without its storage: each request carries the whole history."""

from contextlib import AbstractAsyncContextManager
from typing import Any

import openai

from builder.providers import errors
from builder.providers.accumulator import StreamAccumulator
from builder.providers.apis.base import ModelRequest, Quirk
from builder.providers.apis.call_ids import with_plain_ids
from builder.providers.apis.openai_compatible import (
    SCHEMA_COMPLAINT,
    OpenAiApi,
    OpenAiReader,
    arguments_text,
    content_text,
    json_schema_format,
)
from builder.providers.types import ChatMessage, Prompt, without_reasoning

TEXT_EVENTS = ("response.output_text.delta", "response.refusal.delta")
THINKING_EVENTS = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
END_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesReader(OpenAiReader):
    """Reads the events of a response."""

    def __init__(self, accumulator: StreamAccumulator) -> None:
        super().__init__(accumulator)
        self._items_read = 0
        self._has_streamed_text = False

    def read_object(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        if kind in TEXT_EVENTS:
            self._has_streamed_text = True
            self.accumulator.add_text(content_text(event["delta"]))
        elif kind in THINKING_EVENTS:
            self.accumulator.add_thinking(content_text(event["delta"]))
        elif kind == "response.output_item.done":
            self._read_item(event["item"])
        elif kind == "error":
            raise errors.failed_while_answering(event)
        elif kind in END_EVENTS:
            self._read_end(event["response"])
        elif event.get("object") == "response":
            # A server that cannot stream sends the whole response at once.
            self._read_end(event)

    def _read_item(self, item: dict[str, Any]) -> None:
        self._items_read += 1
        if item["type"] == "function_call":
            self.accumulator.add_to_call(
                self.accumulator.start_call(),
                id=item.get("call_id") or "",
                name=item.get("name") or "",
                arguments=arguments_text(item.get("arguments")),
            )
        elif item["type"] == "reasoning":
            # Reasoning that has only an id cannot be sent back, as nothing was stored.
            if item.get("encrypted_content") or item.get("content"):
                self.accumulator.add_extra_items("reasoning_items", [item])
        elif item["type"] == "message":
            if item.get("phase"):
                self.accumulator.set_extra("phase", item["phase"])
            if not self._has_streamed_text:
                self.accumulator.add_text(content_text(item["content"]))

    def _read_end(self, response: dict[str, Any]) -> None:
        if response.get("error") or response.get("status") == "failed":
            raise errors.failed_while_answering(response.get("error") or "failed")
        output = response.get("output") or []
        for item in output[self._items_read :]:
            self._read_item(item)
        usage = response.get("usage") or {}
        self.set_usage(*map(usage.get, ("input_tokens", "output_tokens", "total_tokens")))
        self.accumulator.set_finish_reason(_finish_reason(response))


class ResponsesApi(OpenAiApi):
    """Responses, which some of OpenAI's models need in order to call tools."""

    label = "Responses"
    path = "/responses"
    reader_class = ResponsesReader
    optional_parameters = {"include": "include", "text": SCHEMA_COMPLAINT}
    # Encrypted reasoning opens only for the account that it was made for.
    quirks = {"stale_reasoning": Quirk("invalid_encrypted_content|could not be verified", False)}

    def build_request(self, model: str, prompt: Prompt) -> ModelRequest:
        messages = with_plain_ids(prompt.messages)
        if "stale_reasoning" in prompt.quirks:
            messages = list(map(without_reasoning, messages))
        parameters: dict[str, Any] = {
            "model": model,
            "input": [item for message in messages for item in _input_items(message)],
            "store": False,
            "include": ["reasoning.encrypted_content"],
        }
        if prompt.tools:
            # Unless told otherwise, this API makes every parameter a required one.
            parameters["tools"] = [
                {"type": "function", "strict": False, **tool.model_dump()} for tool in prompt.tools
            ]
        if prompt.schema:
            text_format = {"type": "json_schema", **json_schema_format(prompt.schema)}
            parameters["text"] = {"format": text_format}
        return ModelRequest(parameters, _settings(prompt.settings))

    def create(
        self, sdk: openai.AsyncOpenAI, body: dict[str, Any], headers: dict[str, Any]
    ) -> AbstractAsyncContextManager[openai.AsyncAPIResponse[Any]]:
        return sdk.responses.with_streaming_response.create(
            model="", stream=True, extra_body=body, extra_headers=headers
        )


def _input_items(message: ChatMessage) -> list[dict[str, Any]]:
    if message["role"] == "tool":
        call_id = message["tool_call_id"]
        return [{"type": "function_call_output", "call_id": call_id, "output": _content(message)}]
    items = list(message.get("reasoning_items", []))
    if message["content"] or message.get("pictures"):
        items.append(_message_item(message))
    for call in message.get("tool_calls", []):
        items.append({"type": "function_call", "call_id": call["id"], **call["function"]})
    return items


def _message_item(message: ChatMessage) -> dict[str, Any]:
    # llama.cpp needs the type, which OpenAI does without.
    item = {"type": "message", "role": message["role"], "content": _content(message)}
    if "phase" in message:
        item["phase"] = message["phase"]
    return item


def _content(message: ChatMessage) -> str | list[dict[str, Any]] | None:
    if not message.get("pictures"):
        return message["content"]
    images = [
        {"type": "input_image", "image_url": url, "detail": "auto"} for url in message["pictures"]
    ]
    return [{"type": "input_text", "text": message["content"]}, *images]


def _settings(prompt_settings: dict[str, Any]) -> dict[str, Any]:
    """`Prompt.settings`, under the names and in the forms that this API takes."""
    settings = dict(prompt_settings)
    max_tokens = settings.pop("max_tokens", None)
    if max_tokens:
        settings["max_output_tokens"] = max_tokens
    effort = settings.pop("reasoning_effort", None)
    if effort:
        settings["reasoning"] = {"effort": effort}
    tool_choice = settings.get("tool_choice")
    if isinstance(tool_choice, dict):
        settings["tool_choice"] = {"type": "function", **tool_choice["function"]}
    response_format = settings.pop("response_format", None)
    if response_format:
        text_format = {"type": response_format["type"], **response_format.get("json_schema", {})}
        settings["text"] = {"format": text_format}
    verbosity = settings.pop("verbosity", None)
    if verbosity:
        settings["text"] = settings.get("text", {}) | {"verbosity": verbosity}
    return settings


def _finish_reason(response: dict[str, Any]) -> str:
    reason = (response.get("incomplete_details") or {}).get("reason")
    if not reason:
        return "stop"
    if reason == "content_filter":
        return "content_filter"
    return "length"
