"""A request for a chat completion."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from builder.providers.model_settings import ModelSettings
from runs.api.bodies.items import InputFile
from runs.api.bodies.threads import ImageUrlPart, TextPart
from runs.api.bodies.tools import MAX_TOOLS, Format, FunctionTool, ToolChoice, WithIgnoredFields
from runs.api.inputs import MAX_MESSAGES, IncomingFile, IncomingMessage
from runs.api.schemas import Body, Count

# The roles that have another name in `Message.Role`.
STORED_ROLES = {"developer": "system", "tool": "result"}


class ChatFile(Body):
    file_id: str = ""
    file_data: str = ""
    filename: str = ""


class FilePart(Body):
    type: Literal["file"]
    file: ChatFile


class CalledFunction(BaseModel):
    name: str
    arguments: str


class RequestToolCall(BaseModel):
    id: str
    function: CalledFunction


ChatPart = Annotated[TextPart | ImageUrlPart | FilePart, Field(discriminator="type")]


class RequestMessage(BaseModel):
    """Clients send our own messages back, with fields that their SDK has added."""

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[ChatPart] | None = None
    name: str | None = None
    tool_calls: list[RequestToolCall] | None = None
    tool_call_id: str | None = None

    def to_messages(self) -> list[IncomingMessage]:
        """The message itself, and one more for each of its calls."""
        calls = [
            IncomingMessage.call(call.id, call.function.name, call.function.arguments)
            for call in self.tool_calls or []
        ]
        text = self._text()
        if calls and not text:
            return calls
        role = STORED_ROLES.get(self.role, self.role)
        message = IncomingMessage(role, text, {"call_id": self.tool_call_id or ""}, self._files())
        return [message, *calls]

    def _text(self) -> str:
        if isinstance(self.content, list):
            text = "\n\n".join(part.text for part in self.content if isinstance(part, TextPart))
        else:
            text = self.content or ""
        if self.name and self.role == "user":
            return f"{self.name}: {text}"
        return text

    def _files(self) -> list[IncomingFile]:
        if not isinstance(self.content, list):
            return []
        files = []
        for part in self.content:
            if isinstance(part, ImageUrlPart):
                files.append(IncomingFile(url=part.image_url.url))
            elif isinstance(part, FilePart):
                files.append(InputFile(type="input_file", **part.file.as_sent()).to_file())
        return files


class StreamOptions(Body):
    include_usage: bool = False
    include_obfuscation: Literal[False] = False


class NewCompletion(WithIgnoredFields, ModelSettings):
    model: str
    messages: list[RequestMessage] = Field(min_length=1, max_length=MAX_MESSAGES)
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    response_format: Format = "auto"  # type: ignore[assignment]
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    tool_choice: ToolChoice = "auto"
    tools: list[FunctionTool] = Field([], max_length=MAX_TOOLS)
    n: Literal[1] = 1
    logprobs: Literal[False] = False
    modalities: list[Literal["text"]] = []
    store: Literal[False] = False
