"""An assistant is a published GPT."""

from django.db import transaction
from ninja import Query, Router

from builder.flows.nodes import MAX_ROUNDS, Architecture
from builder.gpts import cleanup
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from runs.api import assistant_stores, extras, overrides, resources
from runs.api.auth import ApiCaller, ApiRequest
from runs.api.bodies.assistants import AssistantChange, NewAssistant
from runs.api.errors import ApiError
from runs.api.lookup import find
from runs.api.objects.assistants import assistant_object
from runs.api.paging import Paging
from runs.api.schemas import Json, deleted_object

router = Router()


@router.post("/assistants")
@transaction.atomic
def create_assistant(request: ApiRequest, body: NewAssistant) -> Json:
    caller = request.auth
    caller.check_unrestricted()
    # Programs written for OpenAI expect many rounds of calls in a run.
    draft = Spec(architecture=Architecture(max_steps=MAX_ROUNDS)).stored()
    gpt = GPT.objects.create(owner=caller.key.user, draft=draft)
    _publish_change(caller, gpt, body)
    return assistant_object(gpt, can_edit=True)


@router.get("/assistants")
def list_assistants(request: ApiRequest, paging: Query[Paging]) -> Json:
    caller = request.auth
    return paging.of_rows(caller.gpts, lambda gpt: assistant_object(gpt, caller.can_edit(gpt)))


@router.get("/assistants/{assistant_id}")
def get_assistant(request: ApiRequest, assistant_id: str) -> Json:
    gpt = find(request.auth.gpts, assistant_id, "assistant")
    return assistant_object(gpt, request.auth.can_edit(gpt))


@router.post("/assistants/{assistant_id}")
@transaction.atomic
def update_assistant(request: ApiRequest, assistant_id: str, body: AssistantChange) -> Json:
    gpt = find(request.auth.gpts, assistant_id, "assistant")
    request.auth.check_can_edit(gpt)
    _publish_change(request.auth, gpt, body)
    return assistant_object(gpt, can_edit=True)


@router.delete("/assistants/{assistant_id}")
def delete_assistant(request: ApiRequest, assistant_id: str) -> Json:
    gpt = find(request.auth.gpts, assistant_id, "assistant")
    request.auth.check_can_edit(gpt)
    if gpt.owner_id != request.auth.key.user_id:
        raise ApiError("Only its owner can delete a GPT.", status=403)
    cleanup.delete(gpt)
    return deleted_object(assistant_id, "assistant.deleted")


def _publish_change(caller: ApiCaller, gpt: GPT, body: AssistantChange) -> None:
    """Publishes a change. It goes into the draft too, whose other changes stay unpublished."""
    with gpt.editing() as draft:
        published = draft
        if gpt.published and gpt.has_unpublished_changes:
            published = Spec.model_validate(gpt.published.frozen)
        if body.has("metadata"):
            extras.of_gpt(gpt)["metadata"] = body.metadata
        stores = assistant_stores.change(caller, gpt, published, body)
        detached = set(published.stores) - set(stores)
        added = [pk for pk in stores if pk not in published.stores and pk not in draft.stores]
        draft.stores = [pk for pk in draft.stores if pk not in detached] + added
        published.stores = stores
        _change_spec(caller, draft, gpt, body)
        if published is not draft:
            _change_spec(caller, published, gpt, body)
        overrides.check_spec(published)
        gpt.freeze(published)


def _change_spec(caller: ApiCaller, spec: Spec, gpt: GPT, body: AssistantChange) -> None:
    extra = extras.of_gpt(gpt)
    for name, value in body.as_sent("name", "description", "instructions").items():
        setattr(spec, name, value or "")
    if body.has("model"):
        overrides.set_model(caller, spec, body.model)
    if body.has("tools"):
        if spec.knowledge and not extra["search"]:
            advice = "Keep file_search, or remove them in the editor."
            raise ApiError(f"This GPT has knowledge files. {advice}", "tools")
        overrides.set_tools(spec, body.tools)
    overrides.set_model_settings(spec, body.as_sent())
    spec.uploads = resources.file_ids(extra["resources"])
