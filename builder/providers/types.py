"""What a model is sent, and what it gives back, whichever API it speaks."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict, cast

from pydantic import BaseModel, Field

from builder.lib import text

PICTURE_TOKENS = 1500
# The finish reasons of a response that did not come to its own end.
CUT_OFF = ("length", "content_filter")
# Our own finish reason: a flow stopped at a step that failed, and the text says so.
HALTED = "halted"

# What a call is waiting for. Only a built-in model is ever "queued" or "loading".
Phase = Literal["queued", "loading", "reading", "thinking", "writing"]


class ChatMessage(TypedDict):
    """One message of a prompt, in the form that Chat Completions takes."""

    role: Literal["system", "user", "assistant", "tool"]
    # None only in an assistant's message that has calls and no text.
    content: str | None
    # Of a user's or a tool's message, as data URLs. Each API puts them into its own form.
    pictures: NotRequired[list[str]]
    tool_calls: NotRequired[list[dict[str, Any]]]
    # Of a tool's message: the call whose result it is.
    tool_call_id: NotRequired[str]
    # Of an assistant's message: the label of the model that wrote it. It is not sent.
    model: NotRequired[str]
    # Its reasoning under the server's own names, which goes back unchanged to that model alone.
    # Each API takes only those that it knows.
    reasoning: NotRequired[str]
    reasoning_content: NotRequired[str]
    reasoning_details: NotRequired[list[dict[str, Any]]]
    reasoning_items: NotRequired[list[dict[str, Any]]]
    # The order of Anthropic's blocks: thinking whole, a text by its length, a call by its type.
    content_blocks: NotRequired[list[dict[str, Any]]]
    # The Responses API's mark of a message as commentary or as the final answer. It goes back too.
    phase: NotRequired[str]


class ToolDefinition(BaseModel):
    """A tool as the model sees it."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Prompt:
    """All that a model is sent in one call."""

    messages: list[ChatMessage]
    tools: list[ToolDefinition] = field(default_factory=list)
    # The JSON Schema that the reply must fit.
    schema: dict[str, Any] | None = None
    # More fields of the request, as in Chat Completions. They stay even if the server refuses them.
    settings: dict[str, Any] = field(default_factory=dict)
    # Whether the reply goes to a client that cannot take text back. If so, the call is tried again
    # only before its reply begins.
    is_irrevocable: bool = False
    # The most tokens of reply that a budget can pay for. It is sent unless the server refuses it.
    affordable_tokens: int | None = None
    # Those of `settings` that are left out if the server refuses them.
    optional_settings: tuple[str, ...] = ()
    # The start of the system message that is the same for everyone, and so worth caching.
    instructions: str = ""
    # Those of the API's quirks that this model has, each with what its pattern captured.
    quirks: dict[str, str] = field(default_factory=dict)


class ToolCall(BaseModel):
    """A model's request to call a tool. Its arguments are text, which may not be valid JSON."""

    id: str = ""
    name: str = ""
    arguments: str = ""
    # Fields that some servers attach to a call and want back, such as Gemini's signatures.
    extra: dict[str, Any] = {}

    def parsed_arguments(self) -> dict[str, Any]:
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
        """A text that is equal for two calls that ask for the same thing."""
        return json.dumps([self.name, self._sendable_arguments()], sort_keys=True)

    def as_chat_call(self) -> dict[str, Any]:
        """The call as an item of `ChatMessage.tool_calls`."""
        arguments = json.dumps(self._sendable_arguments(), ensure_ascii=False)
        function = {"name": self.name, "arguments": arguments}
        return {"id": self.id, "type": "function", "function": function, **self.extra}

    def result_message(self, result: str, pictures: Sequence[str] = ()) -> ChatMessage:
        message: ChatMessage = {"role": "tool", "tool_call_id": self.id, "content": result}
        if pictures:
            message["pictures"] = list(pictures)
        return message

    def _sendable_arguments(self) -> dict[str, Any]:
        try:
            return self.parsed_arguments()
        except ValueError:
            # Servers refuse a history that holds arguments they cannot parse.
            return {}


class Usage(BaseModel):
    """The tokens of a call: the server's figures, or else our estimate."""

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
    """What a model gave back from one call. A model's step stores it as its output."""

    # The label of the model that gave it. A step stores that as its name.
    model: str = Field("", exclude=True)
    # Whether that is the fallback model, which stood in for the GPT's own.
    by_fallback: bool = False
    text: str = ""
    thinking: str = ""
    calls: list[ToolCall] = []
    # The reasoning fields of `ChatMessage`, to be sent back unchanged.
    extra: dict[str, Any] = {}
    # Why it ended, in Chat Completions' words: "stop", "tool_calls", "length"… or `HALTED`.
    finish: str = ""
    # Whether the prompt had pictures that the model could not see.
    blind: bool = False
    # Whether we stopped it for repeating itself. `finish` is then "length".
    looped: bool = False
    usage: Usage = Usage()

    def as_message(self) -> ChatMessage:
        message = cast(ChatMessage, {"role": "assistant", "content": self.text, **self.extra})
        if self.model:
            message["model"] = self.model
        if self.calls:
            message["content"] = self.text or None
            message["tool_calls"] = [call.as_chat_call() for call in self.calls]
        return message


@dataclass(frozen=True)
class GeneratedImage:
    """A picture from an image model: its bytes in base64, or else its address."""

    base64: str = ""
    url: str = ""


def estimate_tokens(messages: Sequence[ChatMessage], tools: Sequence[ToolDefinition] = ()) -> int:
    """Roughly how many tokens a prompt takes."""
    tokens = 0
    for message in messages:
        tokens += _json_tokens(_without(message, "pictures"))
        tokens += len(message.get("pictures", [])) * PICTURE_TOKENS
    return tokens + sum(_json_tokens(tool.model_dump()) for tool in tools)


def without_pictures(message: ChatMessage) -> ChatMessage:
    """The message for a model that cannot see, with a note in place of its pictures."""
    if not message.get("pictures"):
        return message
    noted = _without(message, "pictures")
    noted["content"] = f"{message['content']}\n[You cannot see the attached pictures.]"
    return noted


def without_reasoning(message: ChatMessage) -> ChatMessage:
    """The message less its server's own fields, which another model would refuse."""
    if message["role"] != "assistant":
        return message
    plain: ChatMessage = {"role": message["role"], "content": message["content"]}
    if "tool_calls" in message:
        plain["tool_calls"] = [
            {name: call[name] for name in ("id", "type", "function")}
            for call in message["tool_calls"]
        ]
    return plain


def _without(message: ChatMessage, *fields: str) -> ChatMessage:
    """A copy of the message that lacks these optional fields."""
    return cast(ChatMessage, {name: value for name, value in message.items() if name not in fields})


def _json_tokens(value: object) -> int:
    return text.tokens(json.dumps(value, ensure_ascii=False))
