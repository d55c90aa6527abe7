"""What a request's model, instructions, tools and settings do to a spec."""

from collections.abc import Sequence
from typing import Any

import pydantic

from builder.functions.kinds.client import ClientFunction
from builder.gpts import tool_availability
from builder.gpts.models import GPT
from builder.gpts.spec import MAX_INSTRUCTIONS_LENGTH, SearchSettings, Spec
from builder.lib.ids import new_id
from builder.providers.model_settings import ModelSettings
from builder.providers.models import Model
from runs.api.auth import ApiCaller
from runs.api.bodies.tools import (
    CodeTool,
    FunctionDefinition,
    FunctionTool,
    SearchTool,
    ToolChoice,
    Tools,
    UserLocation,
)
from runs.api.errors import ApiError, unsupported
from runs.api.schemas import Json
from runs.tools.builtin import interpreter, knowledge, web_search

# By OpenAI's type of tool, the name that the model calls it by.
BUILT_IN_NAMES = {
    "file_search": knowledge.SEARCH,
    "code_interpreter": interpreter.NAME,
    "web_search": web_search.NAME,
}
FLOW_CHOOSES_CALLS = "This GPT's steps say what is called. Use 'auto'."


def published_spec(gpt: GPT) -> Spec:
    """A copy of the published spec, to be changed for one run."""
    assert gpt.published
    return Spec.model_validate(gpt.published.frozen | {"checks": []})


def check_spec(spec: Spec) -> None:
    """Refuses a spec whose flow does not work with the tools that it now has."""
    faults = spec.faults()
    if faults:
        raise ApiError(faults[0], "tools")


def set_model_settings(spec: Spec, request_fields: Json) -> None:
    """Takes those of a request's fields that are a model's settings."""
    settings = {
        name: value for name, value in request_fields.items() if name in ModelSettings.model_fields
    }
    # These values are the defaults, so the model server need not be sent them.
    if settings.get("response_format") in ("auto", {"type": "text"}):
        settings["response_format"] = None
    if settings.get("parallel_tool_calls"):
        settings["parallel_tool_calls"] = None
    if settings.get("response_format") and spec.architecture.kind == "code":
        raise unsupported("response_format", "This GPT calls no model.")
    spec.tuning = spec.tuning.model_copy(update=settings)


def set_model(caller: ApiCaller, spec: Spec, name: str) -> None:
    """Takes a model's label, or the id of a GPT, which stands for the model that it uses."""
    labels = list(Model.objects.values_list("label", flat=True))
    if name in labels:
        spec.model = name
        return
    gpt = caller.gpts.filter(pk=name).first()
    if not gpt:
        message = f"The model '{name[:100]}' is not set up here. These are: {', '.join(labels)}."
        raise ApiError(message, "model", code="model_not_found")
    # Only its editors are told which model a GPT uses. Anyone else gets the default one.
    spec.model = published_spec(gpt).model if caller.can_edit(gpt) else ""


def add_instructions(spec: Spec, instructions: str, param: str) -> None:
    spec.instructions = "\n\n".join(text for text in (spec.instructions, instructions) if text)
    if len(spec.instructions) > MAX_INSTRUCTIONS_LENGTH:
        raise ApiError(
            f"Instructions may have {MAX_INSTRUCTIONS_LENGTH:,} characters in all.", param
        )


def takes_functions(spec: Spec, choice: ToolChoice) -> bool:
    """Whether the GPT can choose to call a function that a request brings."""
    architecture = spec.architecture
    is_default_router = architecture.kind == "router" and not architecture.steps
    return architecture.kind == "agent" or (is_default_router and choice != "none")


def offer_functions(
    spec: Spec, definitions: Sequence[FunctionDefinition], choice: ToolChoice
) -> None:
    """Adds a request's functions. A GPT that cannot choose them takes only those that it has."""
    if not takes_functions(spec, choice):
        own_names = {function.name for function in spec.functions if function.kind == "client"}
        definitions = [definition for definition in definitions if definition.name in own_names]
    _merge_functions(spec, definitions)


def set_tools(spec: Spec, tools: Tools) -> None:
    """Replaces the kinds of tool that an assistant has."""
    definitions = [tool.function for tool in tools if isinstance(tool, FunctionTool)]
    names = {definition.name for definition in definitions}
    spec.functions = [
        function
        for function in spec.functions
        if function.kind != "client" or function.name in names
    ]
    _merge_functions(spec, definitions)
    if any(isinstance(tool, CodeTool) for tool in tools):
        enable_tool(spec, "code_interpreter")
    else:
        spec.tools = [name for name in spec.tools if name != "code_interpreter"]
    searches = [tool.file_search for tool in tools if isinstance(tool, SearchTool)]
    spec.searching = searches[0].search_settings if searches else SearchSettings()


def enable_tool(spec: Spec, name: Any) -> None:
    """Switches a built-in tool on, or refuses if this server lacks what it needs."""
    for switch in tool_availability.switch_states(spec):
        if switch.name == name and switch.missing:
            raise unsupported(f"tools.{name}", str(switch.missing))
    if name not in spec.tools:
        spec.tools = [*spec.tools, name]


def require_tool(caller: ApiCaller, gpt: GPT, spec: Spec, name: str) -> None:
    """Switches on a built-in tool that the GPT lacks, which only its editors may do."""
    if name not in spec.tools:
        caller.check_can_edit(gpt, "tools")
        enable_tool(spec, name)


def add_web_search(caller: ApiCaller, gpt: GPT, spec: Spec, location: UserLocation) -> None:
    """Lets the GPT search the web. The model writes the queries, so it is told the location."""
    require_tool(caller, gpt, spec, "web_search")
    if location.place:
        add_instructions(spec, f"The user's approximate location: {location.place}", "tools")


def tool_choice_for_model(spec: Spec, choice: ToolChoice, has_files: bool) -> str | Json | None:
    """A request's `tool_choice`, as the model is sent it."""
    if choice == "auto":
        return None
    if spec.architecture.kind != "agent":
        calls_client = any(function.kind == "client" for function in spec.functions)
        if choice == "none" and not calls_client:
            return None
        raise unsupported("tool_choice", FLOW_CHOOSES_CALLS)
    names = set(spec.flow_tools(has_files))
    if choice == "required" and not (names or spec.tools):
        raise ApiError("'tool_choice' is 'required', but there are no tools.", "tool_choice")
    if isinstance(choice, str):
        return choice
    name = BUILT_IN_NAMES.get(choice.type, "")
    if not name and choice.function:
        name = choice.function.name
    if name not in names:
        raise ApiError(f"'tool_choice' names a tool that is not there: '{name}'.", "tool_choice")
    return {"type": "function", "function": {"name": name}}


def _merge_functions(spec: Spec, definitions: Sequence[FunctionDefinition]) -> None:
    """Adds client-side functions. Each replaces one of the same name, and keeps its id."""
    new_names = [definition.name for definition in definitions]
    replaced_ids = {
        function.name: function.id
        for function in spec.functions
        if function.kind == "client" and function.name in new_names
    }
    functions = [
        function for function in spec.functions if function.id not in replaced_ids.values()
    ]
    all_names = new_names + [item.name for function in functions for item in function.items]
    for name in new_names:
        if all_names.count(name) > 1:
            raise ApiError(f"Two functions are named '{name}'.", "tools")
    for definition in definitions:
        function_id = replaced_ids.get(definition.name) or new_id("fn_")
        functions.append(_client_function(function_id, definition))
    spec.functions = functions


def _client_function(function_id: str, definition: FunctionDefinition) -> ClientFunction:
    fields = definition.model_dump(include=set(FunctionDefinition.model_fields))
    try:
        return ClientFunction(id=function_id, **fields)
    except pydantic.ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise ApiError(f"The function '{definition.name}': {reason}", "tools") from None
