"""A request for a chat completion."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from builder.providers.model_settings import ModelSettings
from runs.api.bodies.items import InputFile, RefusalPart
from runs.api.bodies.threads import TextPart
from runs.api.bodies.tools import (
    MAX_TOOLS,
    Format,
    FunctionDefinition,
    FunctionTool,
    Reasoning,
    StreamOptions,
    ToolChoice,
    UserLocation,
    WithIgnoredFields,
)
from runs.api.inputs import MAX_MESSAGES, IncomingFile, IncomingMessage
from runs.api.schemas import Body, Count, Ignored, Json, WithCacheHints

# The roles that have another name in `Message.Role`.
STORED_ROLES = {"developer": "system"}


class ChatFile(Body):
    file_id: str = ""
    file_data: str = ""
    filename: str = ""


class FilePart(WithCacheHints):
    type: Literal["file"]
    file: ChatFile


class ChatImage(Body):
    url: str
    detail: Ignored = None


class ImagePart(WithCacheHints):
    type: Literal["image_url"]
    image_url: ChatImage


class CalledFunction(BaseModel):
    name: str
    arguments: str


class RequestToolCall(BaseModel):
    id: str
    type: Literal["function"] | None = None
    function: CalledFunction


ChatPart = Annotated[TextPart | RefusalPart | ImagePart | FilePart, Field(discriminator="type")]


class RequestMessage(BaseModel):
    """Clients send our own messages back, with fields that their SDK has added."""

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[ChatPart] | None = None
    name: str | None = None
    tool_calls: list[RequestToolCall] | None = None
    tool_call_id: str | None = None
    refusal: str | None = None

    def to_messages(self) -> list[IncomingMessage]:
        """The message itself, and one more for each of its calls."""
        calls = [
            IncomingMessage.call(call.id, call.function.name, call.function.arguments)
            for call in self.tool_calls or []
        ]
        text = self._text()
        if calls and not text:
            return calls
        if self.role == "tool":
            return [IncomingMessage.result(self.tool_call_id or "", text, self._files())]
        role = STORED_ROLES.get(self.role, self.role)
        message = IncomingMessage(role, text, files=self._files())
        return [message, *calls]

    def _text(self) -> str:
        if isinstance(self.content, list):
            parts = [part for part in self.content if isinstance(part, TextPart | RefusalPart)]
            text = "\n\n".join(part.text for part in parts)
        else:
            text = self.content or self.refusal or ""
        if self.name and self.role == "user":
            return f"{self.name}: {text}"
        return text

    def _files(self) -> list[IncomingFile]:
        if not isinstance(self.content, list):
            return []
        files = []
        for part in self.content:
            if isinstance(part, ImagePart):
                files.append(IncomingFile(url=part.image_url.url))
            elif isinstance(part, FilePart):
                files.append(InputFile(type="input_file", **part.file.as_sent()).to_file())
        return files


class AllowedFunctions(Body):
    mode: Literal["auto", "required"]
    tools: list[FunctionTool] = Field(max_length=MAX_TOOLS)


class NarrowedChoice(Body):
    type: Literal["allowed_tools"]
    allowed_tools: AllowedFunctions


class NestedLocation(Body):
    type: Literal["approximate"] = "approximate"
    approximate: UserLocation = UserLocation()


class WebSearchOptions(Body):
    search_context_size: Ignored = None
    user_location: NestedLocation = NestedLocation()


class NewCompletion(WithIgnoredFields, ModelSettings):
    model: str
    messages: list[RequestMessage] = Field(min_length=1, max_length=MAX_MESSAGES)
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    response_format: Format = "auto"  # type: ignore[assignment]
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    tool_choice: ToolChoice | NarrowedChoice = "auto"
    tools: list[FunctionTool] = Field([], max_length=MAX_TOOLS)
    n: Literal[1] = 1
    logprobs: Literal[False] = False
    modalities: list[Literal["text"]] = []
    reasoning: Reasoning = Reasoning()
    web_search_options: WebSearchOptions | None = None
    metadata: Ignored = None
    prediction: Ignored = None
    store: Ignored = None

    @property
    def allowed_functions(self) -> list[FunctionDefinition]:
        """The request's functions, less those that its `tool_choice` rules out."""
        functions = [tool.function for tool in self.tools]
        if not isinstance(self.tool_choice, NarrowedChoice):
            return functions
        names = {tool.function.name for tool in self.tool_choice.allowed_tools.tools}
        return [function for function in functions if function.name in names]

    @property
    def plain_tool_choice(self) -> ToolChoice:
        """The `tool_choice` among the `allowed_functions`."""
        if isinstance(self.tool_choice, NarrowedChoice):
            return self.tool_choice.allowed_tools.mode
        return self.tool_choice

    def settings(self) -> Json:
        """The fields that were sent, with the effort of reasoning under one name."""
        settings = self.as_sent()
        if self.reasoning.effort:
            settings.setdefault("reasoning_effort", self.reasoning.effort)
        return settings
