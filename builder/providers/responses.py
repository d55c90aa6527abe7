"""Speaks the Responses API in the terms of Chat Completions, which the rest of us use."""

from typing import Any

from builder.providers.types import ChatMessage, Prompt

# Kept with a turn for this API alone.
OWN_FIELDS = ("reasoning_items", "phase")
TEXTS = {
    "response.output_text.delta": "content",
    "response.refusal.delta": "content",
    "response.reasoning_summary_text.delta": "thinking",
    "response.reasoning_text.delta": "thinking",
}


def request(model: str, prompt: Prompt) -> dict[str, Any]:
    items = [item for message in prompt.messages for item in _items(message)]
    fields = {
        "model": model,
        "input": items,
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if prompt.tools:
        # Unless told otherwise, this API makes every parameter a required one.
        fields["tools"] = [
            {"type": "function", "strict": False, **o.model_dump()} for o in prompt.tools
        ]
    if prompt.schema:
        fields["text"] = {"format": {"type": "json_schema", **prompt.json_schema_format}}
    return fields


def _items(message: ChatMessage) -> list[dict[str, Any]]:
    if message["role"] == "tool":
        return [
            {
                "type": "function_call_output",
                "call_id": message["tool_call_id"],
                "output": message["content"],
            }
        ]
    said: dict[str, Any] = {
        key: message[key] for key in ("role", "content", "phase") if key in message
    }
    if pictures := message.get("pictures"):
        shown = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in pictures]
        said["content"] = [{"type": "input_text", "text": said["content"]}, *shown]
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls", [])
    ]
    return [*message.get("reasoning_items", []), *([said] if said["content"] else []), *calls]


class Translator:
    """Turns each event into the chunks that say the same."""

    def __init__(self) -> None:
        self._seen = 0
        self._streamed = False

    def chunks(self, event: dict[str, Any]) -> list[dict[str, Any]]:
        kind = event.get("type", "")
        if kind in TEXTS:
            self._streamed |= TEXTS[kind] == "content"
            return [_delta({TEXTS[kind]: event["delta"]})]
        if kind == "response.output_item.done":
            return self._item(event["item"])
        if kind == "error":
            return [{"error": event}]
        if kind in ("response.completed", "response.incomplete", "response.failed"):
            return self._end(event["response"])
        # A server that cannot stream sends the whole response at once.
        return self._end(event) if event.get("object") == "response" else []

    def _item(self, item: dict[str, Any]) -> list[dict[str, Any]]:
        self._seen += 1
        if item["type"] == "function_call":
            function = {"name": item.get("name"), "arguments": item.get("arguments")}
            return [
                _delta(
                    {
                        "tool_calls": [
                            {"index": self._seen, "id": item.get("call_id"), "function": function}
                        ]
                    }
                )
            ]
        # Reasoning that has only an id cannot be sent back, as nothing was stored.
        if item["type"] == "reasoning" and (item.get("encrypted_content") or item.get("content")):
            return [_delta({"reasoning_items": [item]})]
        if item["type"] == "message":
            return [
                _delta(
                    {
                        "phase": item.get("phase"),
                        "content": "" if self._streamed else item["content"],
                    }
                )
            ]
        return []

    def _end(self, response: dict[str, Any]) -> list[dict[str, Any]]:
        if response.get("error") or response.get("status") == "failed":
            return [{"error": response.get("error") or "failed"}]
        rest = [
            chunk
            for item in (response.get("output") or [])[self._seen :]
            for chunk in self._item(item)
        ]
        reason = (response.get("incomplete_details") or {}).get("reason")
        finish = "stop" if not reason else reason if reason == "content_filter" else "length"
        used = response.get("usage") or {}
        usage = {
            "prompt_tokens": used.get("input_tokens"),
            "completion_tokens": used.get("output_tokens"),
        }
        return [*rest, {"choices": [{"finish_reason": finish}], "usage": usage}]


def _delta(delta: dict[str, Any]) -> dict[str, Any]:
    return {"choices": [{"delta": delta}]}
