"""A request for a response. Its tools and formats are flat, where the other APIs nest theirs."""

from typing import Annotated, Literal

from pydantic import Field

from builder.knowledge.filters import Filter
from runs.api.bodies.items import Items, MessageItem
from runs.api.bodies.resources import MAX_CODE_FILES, MAX_STORES
from runs.api.bodies.tools import (
    MAX_TOOLS,
    ForcedToolChoice,
    FunctionDefinition,
    JsonSchemaFormat,
    NamedFunction,
    PlainFormat,
    Sampling,
    SearchOptions,
    ToolChoice,
    WithIgnoredFields,
)
from runs.api.schemas import Body, Count, Json, WithMetadata


class FlatFunction(FunctionDefinition):
    type: Literal["function"]


class FileSearch(SearchOptions):
    type: Literal["file_search"]
    vector_store_ids: list[str] = Field(max_length=MAX_STORES)
    filters: Filter | None = None


class Container(Body):
    type: Literal["auto"]
    file_ids: list[str] = Field([], max_length=MAX_CODE_FILES)


class Interpreter(Body):
    type: Literal["code_interpreter"]
    container: Container


class WebSearch(Body):
    type: Literal["web_search", "web_search_preview"]
    search_context_size: Literal["medium"] = "medium"


class FlatChoice(Body):
    type: Literal["function", "file_search", "code_interpreter"]
    name: str = ""


class FlatShape(JsonSchemaFormat):
    type: Literal["json_schema"]


class TextSettings(Body):
    format: Annotated[PlainFormat | FlatShape, Field(discriminator="type")] = PlainFormat(
        type="text"
    )
    verbosity: Literal["low", "medium", "high"] | None = None


class Reasoning(Body):
    effort: str | None = None


class Reference(Body):
    id: str


ResponseTool = Annotated[
    FlatFunction | FileSearch | Interpreter | WebSearch, Field(discriminator="type")
]
Included = Literal[
    "file_search_call.results", "code_interpreter_call.outputs", "reasoning.encrypted_content"
]


class NewResponse(Sampling, WithMetadata, WithIgnoredFields):
    model: str
    input: str | Items = []
    instructions: str | None = None
    previous_response_id: str | None = None
    conversation: str | Reference | None = None
    background: bool = False
    store: bool = True
    stream: bool = False
    include: list[Included] = []
    max_output_tokens: Count | None = None
    parallel_tool_calls: bool = True
    reasoning: Reasoning = Reasoning()
    text: TextSettings = TextSettings()
    tool_choice: Literal["none", "auto", "required"] | FlatChoice = "auto"
    tools: list[ResponseTool] = Field([], max_length=MAX_TOOLS)
    truncation: Literal["auto"] = "auto"

    @property
    def conversation_id(self) -> str | None:
        if isinstance(self.conversation, Reference):
            return self.conversation.id
        return self.conversation

    @property
    def input_items(self) -> Items:
        if isinstance(self.input, str):
            return [MessageItem(role="user", content=self.input)]
        return self.input

    @property
    def nested_tool_choice(self) -> ToolChoice:
        """The `tool_choice`, as the other APIs write it."""
        choice = self.tool_choice
        if isinstance(choice, str):
            return choice
        return ForcedToolChoice(type=choice.type, function=NamedFunction(name=choice.name))

    def settings(self) -> Json:
        """The fields that were sent, with a model's settings named as in Chat Completions."""
        settings = self.as_sent() | self.text.as_sent("verbosity")
        if self.reasoning.effort:
            settings["reasoning_effort"] = self.reasoning.effort
        if self.text.has("format"):
            schema = self.text.format.as_sent()
            response_format = {"type": schema.pop("type")}
            if schema:
                response_format["json_schema"] = schema
            settings["response_format"] = response_format
        return settings

    def echo(self) -> Json:
        """The fields that the response object gives back."""
        fields = self.model_dump(by_alias=True, exclude={"input", "stream"})
        fields["tools"] = [tool.as_sent() for tool in self.tools]
        fields["conversation"] = {"id": self.conversation_id} if self.conversation else None
        return fields
