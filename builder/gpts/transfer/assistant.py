"""Reads an assistant, as OpenAI's Assistants API gives it, into a spec."""

from typing import Any, Literal

import pydantic
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.flows.nodes import MAX_ROUNDS, Architecture
from builder.functions.schema import ClientFunction
from builder.gpts.spec import SearchSettings, Spec
from builder.providers.model_settings import ModelSettings
from builder.providers.models import Model


class ExportedObject(pydantic.BaseModel):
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
        given = ExportedAssistant.model_validate_json(text)
        if not (given.name or given.instructions or given.model or given.tools):
            raise ValidationError(_("This is not an assistant: it has no name, model or tools."))
        spec = _spec(given)
    except pydantic.ValidationError as error:
        raise ValidationError([_explained(fault) for fault in error.errors()[:5]]) from None
    if len({function.name for function in spec.functions}) < len(spec.functions):
        raise ValidationError(_("Two of its functions have the same name."))
    return spec, _notes(given, spec, has_files)


def _spec(given: ExportedAssistant) -> Spec:
    search = next(
        (t.file_search for t in given.tools if t.type == "file_search"), ExportedFileSearch()
    )
    shape = given.response_format
    return Spec(
        name=given.name,
        description=given.description,
        instructions=given.instructions,
        model=given.model if Model.objects.filter(label=given.model).exists() else "",
        # Programs written for OpenAI expect many rounds of calls in a run.
        architecture=Architecture(max_steps=MAX_ROUNDS),
        tools=["code_interpreter"]
        if any(t.type == "code_interpreter" for t in given.tools)
        else [],
        functions=[
            ClientFunction(**t.function.model_dump()) for t in given.tools if t.type == "function"
        ],
        searching=SearchSettings(
            passages=search.max_num_results, least_score=search.ranking_options.score_threshold
        ),
        # OpenAI shows 1 for a setting that nobody chose, and many models refuse to be sent it.
        tuning=ModelSettings(
            temperature=None if given.temperature == 1 else given.temperature,
            top_p=None if given.top_p == 1 else given.top_p,
            reasoning_effort=given.reasoning_effort,
            response_format=shape if shape != "auto" and shape.get("type") != "text" else None,
        ),
    )


def _notes(given: ExportedAssistant, spec: Spec, has_files: bool) -> list[str]:
    notes = []
    if given.model != spec.model:
        message = _("The model “%(label)s” is not set up here, so it uses the default one.")
        notes.append(message % {"label": given.model[:100]})
    resources = filter(None, given.tool_resources.values())
    if not has_files and (
        given.file_ids or any(r.file_ids + r.vector_store_ids for r in resources)
    ):
        notes.append(_("Its files were left out, as the JSON only names them. Add them here."))
    known = ("function", "file_search", "retrieval", "code_interpreter")
    others = [tool.type for tool in given.tools if tool.type not in known]
    if others := [*others, *(name for name, value in (given.model_extra or {}).items() if value)]:
        notes.append(_("These were left out: %(names)s.") % {"names": ", ".join(others)[:300]})
    if spec.functions:
        notes.append(_("Its functions are client-side: your program, or the person, answers them."))
    return notes


def _explained(fault: Any) -> str:
    place = ".".join(map(str, fault["loc"]))
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
