"""Tools and settings as requests give them, and what they do to a spec."""

from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field

from builder.functions.kinds.client import ClientFunction
from builder.gpts import tool_availability
from builder.gpts.spec import SearchSettings, Spec
from builder.knowledge.models import Store
from builder.lib.ids import new_id
from builder.providers.model_settings import ModelSettings
from builder.providers.models import Model
from runs.api.auth import ApiCaller, find_all
from runs.api.errors import ApiError, unsupported
from runs.api.schemas import Body, Json
from runs.tools.builtin import interpreter, knowledge

MAX_TOOLS = 128
BUILT_IN = {"file_search": knowledge.SEARCH, "code_interpreter": interpreter.NAME}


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
    def searching(self) -> SearchSettings:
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
    """These change no answer, at OpenAI or here."""

    prompt_cache_key: str | None = None
    prompt_cache_retention: Literal["in_memory", "24h"] | None = None
    top_logprobs: Literal[0] = 0
    service_tier: Literal["auto", "default"] = "default"


def tune(spec: Spec, given: Json) -> None:
    """Takes those of the given fields that are a model's settings."""
    fields = {name: value for name, value in given.items() if name in ModelSettings.model_fields}
    if fields.get("response_format") in ("auto", {"type": "text"}):
        fields["response_format"] = None
    if fields.get("parallel_tool_calls"):
        fields["parallel_tool_calls"] = None
    if fields.get("response_format") and spec.architecture.kind == "code":
        raise unsupported("response_format", "This GPT calls no model.")
    spec.tuning = spec.tuning.model_copy(update=fields)


def choose_model(spec: Spec, label: str) -> None:
    labels = list(Model.objects.values_list("label", flat=True))
    if label not in labels:
        message = f"The model '{label[:100]}' is not set up here. These are: {', '.join(labels)}."
        raise ApiError(message, "model", code="model_not_found")
    spec.model = label


def model_of(spec: Spec) -> str:
    return spec.model or getattr(Model.objects.default(), "label", "")


def add_functions(spec: Spec, definitions: list[FunctionDefinition]) -> None:
    """Each replaces a client-side function of the same name."""
    names = [definition.name for definition in definitions]
    same = {f.name: f.id for f in spec.functions if f.kind == "client" and f.name in names}
    kept = [function for function in spec.functions if function.id not in same.values()]
    taken = [*names, *(item.name for function in kept for item in function.items)]
    if twice := [name for name in names if taken.count(name) > 1]:
        raise ApiError(f"Two functions are named '{twice[0]}'.", "tools")
    for definition in definitions:
        fields = definition.model_dump(include=set(FunctionDefinition.model_fields))
        try:
            kept.append(ClientFunction(id=same.get(definition.name, new_id("fn_")), **fields))
        except pydantic.ValidationError as error:
            why = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ApiError(f"The function '{definition.name}': {why}", "tools") from None
    spec.functions = kept


def set_tools(spec: Spec, tools: Tools) -> None:
    """Replaces the kinds of tool that an assistant has."""
    functions = [tool.function for tool in tools if isinstance(tool, FunctionTool)]
    names = {function.name for function in functions}
    spec.functions = [f for f in spec.functions if f.kind != "client" or f.name in names]
    add_functions(spec, functions)
    switch(spec, "code_interpreter", any(isinstance(tool, CodeTool) for tool in tools))
    searches = (tool.file_search.searching for tool in tools if isinstance(tool, SearchTool))
    spec.searching = next(searches, SearchSettings())


def switch(spec: Spec, name: Any, on: bool = True) -> None:
    if on and (
        why := next(s.missing for s in tool_availability.switch_states(spec) if s.name == name)
    ):
        raise unsupported(f"tools.{name}", str(why))
    if on != (name in spec.tools):
        spec.tools = [*spec.tools, name] if on else [tool for tool in spec.tools if tool != name]


def shown(spec: Spec, search: Json | None) -> list[Json]:
    functions = [
        {"type": "function", "function": f.model_dump(include=set(FunctionDefinition.model_fields))}
        for f in spec.functions
        if f.kind == "client"
    ]
    code = [{"type": "code_interpreter"}] * ("code_interpreter" in spec.tools)
    return [*code, *([search] if search else []), *functions]


def search_among(tools: Tools) -> Json | None:
    return next((tool.given() for tool in tools if isinstance(tool, SearchTool)), None)


def forced(spec: Spec, choice: ToolChoice, has_files: bool) -> str | Json | None:
    """A tool_choice, as the model is sent it."""
    if choice == "auto":
        return None
    if spec.architecture.kind != "agent":
        raise unsupported("tool_choice", "This GPT's steps say what is called.")
    names = {*spec.callables(has_files)}
    if choice == "required" and not (names or spec.tools):
        raise ApiError("'tool_choice' is 'required', but there are no tools.", "tool_choice")
    if isinstance(choice, str):
        return choice
    name = BUILT_IN.get(choice.type) or (choice.function.name if choice.function else "")
    if name not in names:
        raise ApiError(f"'tool_choice' names a tool that is not there: '{name}'.", "tool_choice")
    return {"type": "function", "function": {"name": name}}


def check_stores(caller: ApiCaller, ids: list[str]) -> list[str]:
    find_all(caller.stores, ids, "vector store", "vector_store_ids")
    check_fresh(ids)
    return ids


def check_fresh(ids: list[str]) -> None:
    for store in Store.objects.filter(pk__in=ids, idle_days__isnull=False) if ids else []:
        if store.expired:
            raise ApiError(f"The vector store '{store.pk}' has expired.", "vector_store_ids")
