"""Tools, response formats and sampling settings, as requests to all the APIs give them."""

from typing import Annotated, Literal

from pydantic import Field

from builder.gpts.spec import SearchSettings
from runs.api.schemas import Body, Ignored, Json, WithCacheHints

MAX_TOOLS = 128


class FunctionDefinition(WithCacheHints):
    name: str = Field(pattern=r"^[a-zA-Z0-9_-]{1,64}$")
    description: str = Field("", max_length=100_000)
    parameters: Json = {}
    strict: bool | None = None


class FunctionTool(WithCacheHints):
    type: Literal["function"]
    function: FunctionDefinition


class RankingOptions(Body):
    ranker: Literal["auto", "none", "default_2024_08_21", "default-2024-11-15"] = "auto"
    hybrid_search: Ignored = None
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
    type: Literal["function", "file_search", "code_interpreter", "web_search"]
    function: NamedFunction | None = None


ToolChoice = Literal["none", "auto", "required"] | ForcedToolChoice


class UserLocation(Body):
    type: Literal["approximate"] = "approximate"
    city: str = ""
    region: str = ""
    country: str = ""
    timezone: str = ""

    @property
    def place(self) -> str:
        return ", ".join(filter(None, (self.city, self.region, self.country, self.timezone)))


class Reasoning(Body):
    """How hard the model is to think. Its thinking is never shown, whole or summed up."""

    effort: str | None = None
    summary: Ignored = None
    generate_summary: Ignored = None
    context: Ignored = None
    mode: Ignored = None
    # OpenRouter's.
    enabled: Ignored = None
    exclude: Ignored = None
    max_tokens: Ignored = None


class StreamOptions(Body):
    include_usage: bool = False
    include_obfuscation: Ignored = None


class CacheOptions(Body):
    mode: Ignored = None
    ttl: Ignored = None
    comparison_response_id: Ignored = None
    # It asks for no answer at all.
    prewarm: Literal[False] = False


class Sampling(Body):
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)


class ForEndUser(Body):
    user: str | None = None
    safety_identifier: str | None = None

    @property
    def end_user(self) -> str | None:
        return self.safety_identifier or self.user


class WithIgnoredFields(ForEndUser, WithCacheHints):
    """Fields of Chat Completions and Responses that have no effect here."""

    prompt_cache_key: str | None = None
    prompt_cache_retention: Literal["in_memory", "24h"] | None = None
    top_logprobs: Literal[0] = 0
    prompt_cache_options: CacheOptions = Field(CacheOptions(), exclude=True)
    service_tier: Ignored = None
    # Clients of other servers send these. They are not passed on, as OpenAI refuses them all.
    top_k: Ignored = None
    top_a: Ignored = None
    min_p: Ignored = None
    typical_p: Ignored = None
    repetition_penalty: Ignored = None
    repeat_penalty: Ignored = None
    thinking: Ignored = None
    enable_thinking: Ignored = None
    include_reasoning: Ignored = None
    cache_prompt: Ignored = None
    usage: Ignored = None
    # Ollama's, which Open WebUI sends to any server once a person has set them.
    keep_alive: Ignored = None
    mirostat: Ignored = None
    mirostat_eta: Ignored = None
    mirostat_tau: Ignored = None
    repeat_last_n: Ignored = None
    tfs_z: Ignored = None
    think: Ignored = None
    num_batch: Ignored = None
    num_ctx: Ignored = None
    num_gpu: Ignored = None
    num_keep: Ignored = None
    num_thread: Ignored = None
    use_mlock: Ignored = None
    use_mmap: Ignored = None


def search_tool_as_sent(tools: Tools) -> Json | None:
    for tool in tools:
        if isinstance(tool, SearchTool):
            return tool.as_sent()
    return None
