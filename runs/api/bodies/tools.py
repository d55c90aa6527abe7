"""Tools, response formats and sampling settings, as requests to all the APIs give them."""

from typing import Annotated, Literal

from pydantic import Field

from builder.gpts.spec import SearchSettings
from runs.api.schemas import Body, Json

MAX_TOOLS = 128


class FunctionDefinition(Body):
    name: str = Field(pattern=r"^[a-zA-Z0-9_-]{1,64}$")
    description: str = Field("", max_length=100_000)
    parameters: Json = {}
    strict: bool | None = None


class FunctionTool(Body):
    type: Literal["function"]
    function: FunctionDefinition


class RankingOptions(Body):
    ranker: Literal["auto", "default_2024_08_21", "default-2024-11-15"] = "auto"
    score_threshold: float = Field(0, ge=0, le=1)


class SearchOptions(Body):
    max_num_results: int = Field(5, ge=1, le=50)
    ranking_options: RankingOptions = RankingOptions()

    @property
    def search_settings(self) -> SearchSettings:
        return SearchSettings(
            passages=self.max_num_results, least_score=self.ranking_options.score_threshold
        )


class SearchTool(Body):
    type: Literal["file_search"]
    file_search: SearchOptions = SearchOptions()


class CodeTool(Body):
    type: Literal["code_interpreter"]


Tools = Annotated[
    list[Annotated[FunctionTool | SearchTool | CodeTool, Field(discriminator="type")]],
    Field(max_length=MAX_TOOLS),
]


class JsonSchemaFormat(Body):
    name: str
    description: str = ""
    schema_: Json = Field({}, alias="schema")
    strict: bool | None = None


class PlainFormat(Body):
    type: Literal["text", "json_object"]


class SchemaFormat(Body):
    type: Literal["json_schema"]
    json_schema: JsonSchemaFormat


Format = Literal["auto"] | Annotated[PlainFormat | SchemaFormat, Field(discriminator="type")]


class NamedFunction(Body):
    name: str


class ForcedToolChoice(Body):
    type: Literal["function", "file_search", "code_interpreter"]
    function: NamedFunction | None = None


ToolChoice = Literal["none", "auto", "required"] | ForcedToolChoice


class Sampling(Body):
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)


class ForEndUser(Body):
    user: str | None = None
    safety_identifier: str | None = None

    @property
    def end_user(self) -> str | None:
        return self.safety_identifier or self.user


class WithIgnoredFields(ForEndUser):
    """Fields that change no answer, at OpenAI or here."""

    prompt_cache_key: str | None = None
    prompt_cache_retention: Literal["in_memory", "24h"] | None = None
    top_logprobs: Literal[0] = 0
    service_tier: Literal["auto", "default"] = "default"


def search_tool_as_sent(tools: Tools) -> Json | None:
    for tool in tools:
        if isinstance(tool, SearchTool):
            return tool.as_sent()
    return None
