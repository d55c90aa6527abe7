"""Reads an assistant, as OpenAI's Assistants API gives it, into a spec."""

from typing import Any, Literal

import pydantic
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.flows.nodes import MAX_ROUNDS, Architecture
from builder.functions.kinds.client import ClientFunction
from builder.gpts.spec import SearchSettings, Spec
from builder.providers.model_settings import ModelSettings
from builder.providers.models import Model


class ExportedObject(pydantic.BaseModel):
    """A part of an assistant's JSON. A field that is null takes its default."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {name: field for name, field in value.items() if field is not None}


class ExportedRanking(ExportedObject):
    score_threshold: float = 0


class ExportedFileSearch(ExportedObject):
    max_num_results: int = SearchSettings().passages
    ranking_options: ExportedRanking = ExportedRanking()


class ExportedFunction(ExportedObject):
    name: str = ""
    description: str = ""
    parameters: dict[str, Any] = {}
    strict: bool | None = None


class ExportedTool(ExportedObject):
    type: str
    function: ExportedFunction = ExportedFunction()
    file_search: ExportedFileSearch = ExportedFileSearch()


class ExportedResource(ExportedObject):
    file_ids: list[str] = []
    vector_store_ids: list[str] = []


class ExportedAssistant(ExportedObject, extra="allow"):
    id: str = ""
    object: Literal["assistant"] = "assistant"
    created_at: Any = None
    name: str = ""
    description: str = ""
    instructions: str = ""
    model: str = ""
    tools: list[ExportedTool] = []
    tool_resources: dict[str, ExportedResource | None] = {}
    # The API's first version had these in place of resources.
    file_ids: list[str] = []
    temperature: float = 1
    top_p: float = 1
    reasoning_effort: str | None = None
    response_format: Literal["auto"] | dict[str, Any] = "auto"


def read(text: str, has_files: bool) -> tuple[Spec, list[str]]:
    """The spec, and what was left out of it."""
    try:
        assistant = ExportedAssistant.model_validate_json(text)
        if not (assistant.name or assistant.instructions or assistant.model or assistant.tools):
            raise ValidationError(_("This is not an assistant: it has no name, model or tools."))
        if any(tool.type == "function" and not tool.function.name for tool in assistant.tools):
            raise ValidationError(_("One of the functions in its JSON has no name."))
        spec = _spec(assistant)
    except pydantic.ValidationError as error:
        raise ValidationError([_explained(fault) for fault in error.errors()[:5]]) from None
    if len({function.name for function in spec.functions}) < len(spec.functions):
        raise ValidationError(_("Two of the functions in its JSON have the same name."))
    return spec, _notes(assistant, spec, has_files)


def _spec(assistant: ExportedAssistant) -> Spec:
    spec = Spec(
        name=assistant.name,
        description=assistant.description,
        instructions=assistant.instructions,
        # Programs written for OpenAI expect many rounds of calls in a run.
        architecture=Architecture(max_steps=MAX_ROUNDS),
        functions=[
            ClientFunction(**tool.function.model_dump())
            for tool in assistant.tools
            if tool.type == "function"
        ],
        searching=_search_settings(assistant),
        tuning=_model_settings(assistant),
    )
    if Model.objects.filter(label=assistant.model).exists():
        spec.model = assistant.model
    if any(tool.type == "code_interpreter" for tool in assistant.tools):
        spec.tools = ["code_interpreter"]
    return spec


def _search_settings(assistant: ExportedAssistant) -> SearchSettings:
    for tool in assistant.tools:
        if tool.type == "file_search":
            return SearchSettings(
                passages=tool.file_search.max_num_results,
                least_score=tool.file_search.ranking_options.score_threshold,
            )
    return SearchSettings()


def _model_settings(assistant: ExportedAssistant) -> ModelSettings:
    response_format = None
    if assistant.response_format != "auto" and assistant.response_format.get("type") != "text":
        response_format = assistant.response_format
    # OpenAI shows 1 for a setting that nobody chose, and many models refuse to be sent it.
    return ModelSettings(
        temperature=None if assistant.temperature == 1 else assistant.temperature,
        top_p=None if assistant.top_p == 1 else assistant.top_p,
        reasoning_effort=assistant.reasoning_effort,
        response_format=response_format,
    )


def _notes(assistant: ExportedAssistant, spec: Spec, has_files: bool) -> list[str]:
    notes = []
    if assistant.model != spec.model:
        message = _("The model “%(label)s” is not set up here, so it uses the default one.")
        notes.append(message % {"label": assistant.model[:100]})
    resources = filter(None, assistant.tool_resources.values())
    names_files = assistant.file_ids or any(
        each.file_ids or each.vector_store_ids for each in resources
    )
    if names_files and not has_files:
        notes.append(_("Its files were left out, as the JSON only names them. Add them here."))
    known = ("function", "file_search", "retrieval", "code_interpreter")
    others = [tool.type for tool in assistant.tools if tool.type not in known]
    others += [name for name, value in (assistant.model_extra or {}).items() if value]
    if others:
        notes.append(_("These were left out: %(names)s.") % {"names": ", ".join(others)[:300]})
    if spec.functions:
        notes.append(_("Its functions became actions that your program, or the person, answers."))
    return notes


def _explained(fault: Any) -> str:
    place = ".".join(map(str, fault["loc"]))
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
