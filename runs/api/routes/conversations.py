"""The Responses API's conversations."""

from django.db import transaction
from ninja import Query, Router

from runs.api import inputs, items, run_control, transcript
from runs.api.auth import ApiCaller, ApiRequest
from runs.api.errors import ApiError
from runs.api.items import Items
from runs.api.response_objects import conversation_items
from runs.api.schemas import Body, Json, Paging, WithMetadata, deleted, listing, one_of, seconds
from runs.api.transcript import Transcript
from runs.engine import commands, queries
from runs.engine.models import Conversation, Run

router = Router()


class NewConversation(WithMetadata):
    items: Items = []


class NewItems(Body):
    items: Items


@router.post("/conversations")
def create_conversation(request: ApiRequest, body: NewConversation = NewConversation()) -> Json:  # noqa: B008
    with (
        inputs.staged(request.auth, given := items.read(request.auth, body.items)),
        transaction.atomic(),
    ):
        conversation = run_control.conversation_for(
            request.auth, "conv_", {"metadata": body.metadata}
        )
        inputs.append(conversation, None, given)
    return _shown(conversation)


@router.get("/conversations/{conversation_id}")
def get_conversation(request: ApiRequest, conversation_id: str) -> Json:
    return _shown(request.auth.thread(conversation_id, "conv_"))


@router.post("/conversations/{conversation_id}")
def update_conversation(request: ApiRequest, conversation_id: str, body: WithMetadata) -> Json:
    conversation = request.auth.thread(conversation_id, "conv_")
    conversation.extra = {"metadata": body.metadata}
    conversation.save(update_fields=["extra"])
    return _shown(conversation)


@router.delete("/conversations/{conversation_id}")
def delete_conversation(request: ApiRequest, conversation_id: str) -> Json:
    commands.delete_conversation(request.auth.thread(conversation_id, "conv_"))
    return deleted(conversation_id, "conversation.deleted")


@router.post("/conversations/{conversation_id}/items")
def create_items(request: ApiRequest, conversation_id: str, body: NewItems) -> Json:
    conversation = request.auth.thread(conversation_id, "conv_")
    with (
        inputs.staged(request.auth, given := items.read(request.auth, body.items)),
        transaction.atomic(),
    ):
        run_control.hold(conversation, Run.WORKING)
        rest, outputs = given, []
        if waiting := run_control.waiting_in(conversation):
            answered = {pk.replace("call_", "fco_") for pk in run_control.asking(waiting)}
            rest = run_control.close(request.auth, waiting, given, "items")
            outputs = [i for i in _items(request.auth, conversation_id) if i["id"] in answered]
        rows = inputs.append(conversation, conversation.leaf_id, rest)
    return listing([*outputs, *map(items.shown, rows)])


@router.get("/conversations/{conversation_id}/items")
def list_items(request: ApiRequest, conversation_id: str, paging: Query[Paging]) -> Json:
    return paging.of_list(_items(request.auth, conversation_id))


@router.get("/conversations/{conversation_id}/items/{item_id}")
def get_item(request: ApiRequest, conversation_id: str, item_id: str) -> Json:
    return one_of(_items(request.auth, conversation_id), item_id, "item")


@router.delete("/conversations/{conversation_id}/items/{item_id}")
@transaction.atomic
def delete_item(request: ApiRequest, conversation_id: str, item_id: str) -> Json:
    conversation = request.auth.thread(conversation_id, "conv_")
    item = get_item(request, conversation_id, item_id)
    waiting = run_control.waiting_in(conversation)
    if waiting and item.get("call_id") in run_control.asking(waiting):
        run_control.settle(request.auth, waiting)
        commands.stop(waiting)
        return _shown(conversation)
    run_control.hold(conversation)
    if message := conversation.messages.filter(pk=item_id, run=None).first():
        inputs.remove(message)
    elif item["type"] != "message":
        raise ApiError("A call that the GPT made cannot be deleted by itself.", "item_id")
    else:
        said = conversation.runs.filter(steps=item_id.replace("msg_", "step_"))
        transcript.delete_text(said.first() or conversation.runs.get(answer=item_id), item_id)
    return _shown(conversation)


def _shown(conversation: Conversation) -> Json:
    created = seconds(conversation.created_at)
    return {
        "id": conversation.pk,
        "object": "conversation",
        "created_at": created,
        **conversation.extra,
    }


def _items(caller: ApiCaller, pk: str) -> list[Json]:
    conversation = caller.thread(pk, "conv_")
    return [
        item
        for m in queries.load_branch(conversation, conversation.leaf_id)
        for item in (
            conversation_items(Transcript(m.run, caller.whole))
            if m.run_or_none
            else [items.shown(m)]
        )
    ]
