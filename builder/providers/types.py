"""What a model is offered, and what it gives back."""

import json
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from builder.lib import text

# A message in the form that Chat Completions takes. A user's may also have `pictures`, as URLs.
ChatMessage = dict[str, Any]
PICTURE_TOKENS = 1500
# The finishes of a turn that did not come to its own end.
CUT_OFF = ("length", "content_filter")


class ToolDefinition(BaseModel):
    """A tool as the model sees it."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Prompt:
    """All that a model is sent."""

    messages: list[ChatMessage]
    tool_definitions: list[ToolDefinition] = field(default_factory=list)
    # What the reply must fit.
    schema: dict[str, Any] | None = None
    # More fields of the request, as in Chat Completions. None is dropped if the server refuses it.
    tuning: dict[str, Any] = field(default_factory=dict)
    # What it writes cannot be taken back, so it is tried again only before that begins.
    once: bool = False
    # The most tokens of reply that a budget can pay for. It is sent unless the server refuses it.
    affordable: int | None = None

    @property
    def format(self) -> dict[str, Any]:
        schema = self.schema or {}
        # OpenAI refuses to be strict unless all is required and nothing else is allowed.
        flat = [
            n
            for n, child in schema["properties"].items()
            if child.get("type") in ("string", "boolean")
        ]
        strict = schema.get("additionalProperties") is False and flat == list(
            schema["properties"]
        ) == schema.get("required")
        return {"name": "reply", "schema": self.schema, "strict": strict}


class ToolCall(BaseModel):
    id: str = ""
    name: str = ""
    arguments: str = ""
    # Fields that some servers attach to a call and want back, such as Gemini's signatures.
    extra: dict[str, Any] = {}

    def parsed(self) -> dict[str, Any]:
        """The arguments, or a ValueError that says what is wrong with them."""
        try:
            value = json.loads(self.arguments.strip() or "{}")
            # JSON has no NaN or Infinity, and a lone surrogate cannot be sent on.
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        except RecursionError:
            raise ValueError("nested too deeply") from None
        if value is not None and not isinstance(value, dict):
            raise ValueError("not an object")
        return value or {}

    @property
    def signature(self) -> str:
        """The same for two calls that ask for the same."""
        arguments = json.loads(self.wire()["function"]["arguments"])
        return json.dumps([self.name, arguments], sort_keys=True)

    def wire(self) -> dict[str, Any]:
        try:
            arguments = json.dumps(self.parsed(), ensure_ascii=False)
        except ValueError:
            # Servers refuse a history that holds arguments they cannot parse.
            arguments = "{}"
        function = {"name": self.name, "arguments": arguments}
        return {"id": self.id, "type": "function", "function": function, **self.extra}

    def result(self, observation: str) -> ChatMessage:
        return {"role": "tool", "tool_call_id": self.id, "content": observation}


class Usage(BaseModel):
    prompt: int = 0
    completion: int = 0
    estimated: bool = False

    @property
    def total(self) -> int:
        return self.prompt + self.completion

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            prompt=self.prompt + other.prompt,
            completion=self.completion + other.completion,
            estimated=self.estimated or other.estimated,
        )


class ModelResponse(BaseModel):
    text: str = ""
    thinking: str = ""
    calls: list[ToolCall] = []
    # Reasoning fields under the server's own names, to be sent back unchanged.
    extra: dict[str, Any] = {}
    finish: str = ""
    # It was sent pictures that the model cannot see.
    blind: bool = False
    usage: Usage = Usage()

    def message(self) -> ChatMessage:
        message = {"role": "assistant", "content": self.text, **self.extra}
        if self.calls:
            message |= {"content": self.text or None, "tool_calls": [c.wire() for c in self.calls]}
        return message


def estimate_tokens(
    messages: list[ChatMessage], tool_definitions: list[ToolDefinition] | None = None
) -> int:
    """Roughly how many tokens a prompt takes."""
    values = [
        *(without(message, "pictures") for message in messages),
        *(definition.model_dump() for definition in tool_definitions or []),
    ]
    pictures = sum(len(message.get("pictures", [])) for message in messages)
    return pictures * PICTURE_TOKENS + sum(
        text.tokens(json.dumps(v, ensure_ascii=False)) for v in values
    )


def without(message: ChatMessage, *fields: str) -> ChatMessage:
    return {name: value for name, value in message.items() if name not in fields}


def without_pictures(message: ChatMessage) -> ChatMessage:
    """For a model that cannot see pictures."""
    note = "\n[You cannot see the attached pictures.]" if message.get("pictures") else ""
    return (
        without(message, "pictures") | {"content": message["content"] + note} if note else message
    )
