"""An assistant is a published GPT."""

from django.db import transaction
from ninja import Query, Router
from pydantic import Field

from builder.flows.nodes import MAX_ROUNDS, Architecture
from builder.gpts import cleanup
from builder.gpts import spec as limits
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from runs.api import resources
from runs.api.auth import ApiCaller, ApiRequest, find
from runs.api.bodies import tools
from runs.api.bodies.tools import Format, Sampling, Tools
from runs.api.errors import ApiError
from runs.api.schemas import Json, Metadata, Paging, deleted, seconds

router = Router()


class AssistantChange(Sampling):
    model: str = ""
    name: str | None = Field(None, max_length=limits.NAME_LENGTH)
    description: str | None = Field(None, max_length=limits.DESCRIPTION_LENGTH)
    instructions: str | None = Field(None, max_length=limits.INSTRUCTIONS_LENGTH)
    metadata: Metadata = {}
    reasoning_effort: str | None = None
    response_format: Format = "auto"
    tool_resources: resources.Resources = resources.Resources()
    tools: Tools = []

    @classmethod
    def clears(cls) -> set[str]:
        return {"name", "description", "instructions", "temperature", "top_p", "reasoning_effort"}


class NewAssistant(AssistantChange):
    model: str


@router.post("/assistants")
@transaction.atomic
def create_assistant(request: ApiRequest, body: NewAssistant) -> Json:
    request.auth.must_edit(None)
    # Programs written for OpenAI expect many rounds of calls in a run.
    draft = Spec(architecture=Architecture(max_steps=MAX_ROUNDS)).stored()
    return _change(request.auth, GPT.objects.create(owner=request.auth.key.user, draft=draft), body)


@router.get("/assistants")
def list_assistants(request: ApiRequest, paging: Query[Paging]) -> Json:
    return paging.of_rows(request.auth.gpts, lambda gpt: _shown(gpt, request.auth.edits(gpt)))


@router.get("/assistants/{assistant_id}")
def get_assistant(request: ApiRequest, assistant_id: str) -> Json:
    gpt = find(request.auth.gpts, assistant_id, "assistant")
    return _shown(gpt, request.auth.edits(gpt))


@router.post("/assistants/{assistant_id}")
@transaction.atomic
def update_assistant(request: ApiRequest, assistant_id: str, body: AssistantChange) -> Json:
    gpt = find(request.auth.gpts, assistant_id, "assistant")
    request.auth.must_edit(gpt)
    return _change(request.auth, gpt, body)


@router.delete("/assistants/{assistant_id}")
def delete_assistant(request: ApiRequest, assistant_id: str) -> Json:
    gpt = find(request.auth.gpts, assistant_id, "assistant")
    request.auth.must_edit(gpt)
    if gpt.owner_id != request.auth.key.user_id:
        raise ApiError("Only its owner can delete a GPT.", None, 403)
    cleanup.delete(gpt)
    return deleted(assistant_id, "assistant.deleted")


def search_tool(gpt: GPT, spec: Spec) -> Json | None:
    return gpt.extra.get("search") or ({"type": "file_search"} if spec.knowledge else None)


def _change(caller: ApiCaller, gpt: GPT, body: AssistantChange) -> Json:
    """The change goes into the draft too, whose other changes stay unpublished."""
    with gpt.editing() as draft:
        is_clean = not (gpt.published and gpt.has_unpublished_changes)
        gpt.extra |= body.given("metadata")
        gpt.extra["resources"] = body.tool_resources.over(gpt.extra.get("resources", {}), caller)
        if body.has("tools"):
            gpt.extra["search"] = tools.search_among(body.tools)
        live = draft if is_clean or not gpt.published else Spec.model_validate(gpt.published.frozen)
        for spec in [draft] if live is draft else [draft, live]:
            _apply(gpt, spec, body)
        if faults := live.faults():
            raise ApiError(faults[0], "tools")
        gpt.freeze(live)
        gpt.outdate_forms()
    return _shown(gpt, True)


def _apply(gpt: GPT, spec: Spec, body: AssistantChange) -> None:
    for name, value in body.given("name", "description", "instructions").items():
        setattr(spec, name, value or "")
    if body.has("model"):
        tools.choose_model(spec, body.model)
    if body.has("tools"):
        if spec.knowledge and not gpt.extra["search"]:
            message = (
                "This GPT has knowledge files. Keep file_search, or remove them in the editor."
            )
            raise ApiError(message, "tools")
        tools.set_tools(spec, body.tools)
    tools.tune(spec, body.given())
    spec.stores = resources.stores_in(gpt.extra["resources"]) if search_tool(gpt, spec) else []
    spec.uploads = resources.files_in(gpt.extra["resources"])


def _shown(gpt: GPT, whole: bool) -> Json:
    assert gpt.published
    spec = gpt.published.spec
    face = {
        "id": gpt.pk,
        "object": "assistant",
        "created_at": seconds(gpt.created_at),
        "name": spec.name or None,
        "description": spec.description or None,
    }
    if not whole:
        return face | {"model": "", "instructions": None, "tools": [], "metadata": {}}
    return face | {
        "model": tools.model_of(spec),
        "instructions": spec.instructions or None,
        "tools": tools.shown(spec, search_tool(gpt, spec)),
        "tool_resources": gpt.extra.get("resources", {}),
        "metadata": gpt.extra.get("metadata", {}),
        "temperature": spec.tuning.temperature,
        "top_p": spec.tuning.top_p,
        "response_format": spec.tuning.response_format or "auto",
    }
