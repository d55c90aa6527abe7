"""A request for a response. Its tools and formats are flat, where the other APIs nest theirs."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from builder.knowledge.filters import Filter
from runs.api.bodies.items import Items, MessageItem
from runs.api.bodies.resources import MAX_CODE_FILES, MAX_STORES
from runs.api.bodies.tools import (
    MAX_TOOLS,
    ForcedToolChoice,
    FunctionDefinition,
    JsonSchemaFormat,
    PlainFormat,
    Reasoning,
    Sampling,
    SearchOptions,
    StreamOptions,
    ToolChoice,
    UserLocation,
    WithIgnoredFields,
)
from runs.api.schemas import Body, Count, Ignored, Json, WithMetadata


def _check_callers(callers: list[str]) -> list[str]:
    if "direct" not in callers:
        raise ValueError("only the model calls tools here, so 'direct' must be among them")
    return callers


WebSearchType = Literal[
    "web_search", "web_search_2025_08_26", "web_search_preview", "web_search_preview_2025_03_11"
]
Callers = Annotated[list[Literal["direct", "programmatic"]], AfterValidator(_check_callers)]


class FlatFunction(FunctionDefinition):
    type: Literal["function"]
    # The model would go on without its output.
    is_async: Literal[False] = Field(False, alias="async")
    allowed_callers: Callers = ["direct"]
    defer_loading: Ignored = None
    output_schema: Ignored = None


class FileSearch(SearchOptions):
    type: Literal["file_search"]
    vector_store_ids: list[str] = Field(max_length=MAX_STORES)
    filters: Filter | None = None


class NetworkPolicy(Body):
    type: Literal["disabled"]


class Container(Body):
    type: Literal["auto"]
    memory_limit: Ignored = None
    network_policy: NetworkPolicy | None = None
    file_ids: list[str] = Field([], max_length=MAX_CODE_FILES)


class Interpreter(Body):
    type: Literal["code_interpreter"]
    container: Container
    allowed_callers: Callers = ["direct"]


class WebFilters(Body):
    allowed_domains: list[str] = Field([], max_length=0)


class WebSearch(Body):
    type: WebSearchType
    user_location: UserLocation = UserLocation()
    external_web_access: Literal[True] = True
    filters: WebFilters = WebFilters()
    image_settings: Ignored = None
    search_content_types: Ignored = None
    search_context_size: Ignored = None


class FlatChoice(Body):
    type: Literal["function", "file_search", "code_interpreter"] | WebSearchType
    name: str = ""

    def nested(self) -> ForcedToolChoice:
        """The choice as the other APIs write it."""
        tool_type = "web_search" if self.type.startswith("web_search") else self.type
        fields = {"type": tool_type, "function": {"name": self.name}}
        return ForcedToolChoice.model_validate(fields)


class AllowedTools(Body):
    type: Literal["allowed_tools"]
    mode: Literal["auto", "required"]
    tools: list[Json] = Field(max_length=MAX_TOOLS)

    def allows(self, tool: "ResponseTool") -> bool:
        name = tool.name if isinstance(tool, FlatFunction) else None
        return any((each.get("type"), each.get("name")) == (tool.type, name) for each in self.tools)


class FlatShape(JsonSchemaFormat):
    type: Literal["json_schema"]


class TextSettings(Body):
    format: Annotated[PlainFormat | FlatShape, Field(discriminator="type")] = PlainFormat(
        type="text"
    )
    verbosity: Literal["low", "medium", "high"] | None = None


class Reference(Body):
    id: str


ResponseTool = Annotated[
    FlatFunction | FileSearch | Interpreter | WebSearch, Field(discriminator="type")
]
Included = Literal[
    "file_search_call.results",
    "code_interpreter_call.outputs",
    # These add nothing.
    "computer_call_output.output.image_url",
    "message.input_image.image_url",
    "reasoning.encrypted_content",
    "web_search_call.action.sources",
    "web_search_call.results",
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
    tool_choice: Literal["none", "auto", "required"] | FlatChoice | AllowedTools = "auto"
    tools: list[ResponseTool] = Field([], max_length=MAX_TOOLS)
    truncation: Literal["auto", "disabled"] = "auto"
    stream_options: StreamOptions = Field(StreamOptions(), exclude=True)
    access_programs: Ignored = None
    background_options: Ignored = None
    client_metadata: Ignored = None
    context_management: Ignored = None
    image: Ignored = None
    max_tool_calls: Ignored = None
    storage_routing: Ignored = None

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
        if isinstance(choice, AllowedTools):
            return choice.mode
        return choice.nested()

    @property
    def allowed_tools(self) -> list[ResponseTool]:
        """The request's tools, less those that its `tool_choice` rules out."""
        if isinstance(self.tool_choice, AllowedTools):
            return [tool for tool in self.tools if self.tool_choice.allows(tool)]
        return self.tools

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
        fields["service_tier"] = "default"
        fields["tools"] = [tool.as_sent() for tool in self.tools]
        fields["conversation"] = {"id": self.conversation_id} if self.conversation else None
        return fields
