"""Assistants, as the Assistants API shows them."""

from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.providers.models import Model
from runs.api import assistant_stores, extras
from runs.api.bodies.tools import FunctionDefinition
from runs.api.schemas import Json, unix_time


def assistant_object(gpt: GPT, can_edit: bool) -> Json:
    """A GPT as an assistant. Someone who may only use it sees its name and description."""
    assert gpt.published
    spec = gpt.published.spec
    public_fields = {
        "id": gpt.pk,
        "object": "assistant",
        "created_at": unix_time(gpt.created_at),
        "name": spec.name or None,
        "description": spec.description or None,
    }
    if not can_edit:
        return public_fields | {"model": "", "instructions": None, "tools": [], "metadata": {}}
    extra = extras.of_gpt(gpt)
    return public_fields | {
        "model": spec.model or _default_model_label(),
        "instructions": spec.instructions or None,
        "tools": tool_objects(spec, assistant_stores.search_tool(gpt, spec)),
        "tool_resources": assistant_stores.tool_resources(gpt, spec),
        "metadata": extra.get("metadata", {}),
        "temperature": spec.tuning.temperature,
        "top_p": spec.tuning.top_p,
        "response_format": spec.tuning.response_format or "auto",
    }


def tool_objects(spec: Spec, search_tool: Json | None) -> list[Json]:
    tools: list[Json] = []
    if "code_interpreter" in spec.tools:
        tools.append({"type": "code_interpreter"})
    if search_tool:
        tools.append(search_tool)
    for function in spec.functions:
        if function.kind == "client":
            definition = function.model_dump(include=set(FunctionDefinition.model_fields))
            tools.append({"type": "function", "function": definition})
    return tools


def _default_model_label() -> str:
    model = Model.objects.default()
    return model.label if model else ""
