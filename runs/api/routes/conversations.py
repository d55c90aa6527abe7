"""The Responses API's conversations, and their items."""

from django.db import transaction
from ninja import Query, Router

from runs.api import conversations, extras, input_items, inputs, waiting_runs
from runs.api.auth import ApiCaller, ApiRequest
from runs.api.bodies.items import NewConversation, NewItems
from runs.api.errors import ApiError
from runs.api.extras import ConversationExtra
from runs.api.ids import ConversationType, StepId
from runs.api.lookup import find_in_list
from runs.api.objects.responses import conversation_items, conversation_object, input_item
from runs.api.paging import Paging, list_object
from runs.api.schemas import Json, WithMetadata, deleted_object
from runs.api.transcript import Transcript
from runs.engine import commands, queries
from runs.engine.models import Run

router = Router()


@router.post("/conversations")
def create_conversation(request: ApiRequest, body: NewConversation = NewConversation()) -> Json:  # noqa: B008
    caller = request.auth
    messages = input_items.to_messages(caller, body.items)
    with inputs.staged(caller, messages), transaction.atomic():
        extra = ConversationExtra(metadata=body.metadata)
        if body.safety_identifier:
            extra["end_user"] = caller.for_end_user(body.safety_identifier).end_user
        conversation = conversations.create(caller, ConversationType.CONVERSATION, extra)
        conversations.append(conversation, messages)
    return conversation_object(conversation)


@router.get("/conversations/{conversation_id}")
def get_conversation(request: ApiRequest, conversation_id: str) -> Json:
    return conversation_object(request.auth.find_conversation(conversation_id))


@router.post("/conversations/{conversation_id}")
def update_conversation(request: ApiRequest, conversation_id: str, body: WithMetadata) -> Json:
    conversation = request.auth.find_conversation(conversation_id)
    extras.of_conversation(conversation)["metadata"] = body.metadata
    conversation.save(update_fields=["extra"])
    return conversation_object(conversation)


@router.delete("/conversations/{conversation_id}")
def delete_conversation(request: ApiRequest, conversation_id: str) -> Json:
    commands.delete_conversation(request.auth.find_conversation(conversation_id))
    return deleted_object(conversation_id, "conversation.deleted")


@router.post("/conversations/{conversation_id}/items")
def create_items(request: ApiRequest, conversation_id: str, body: NewItems) -> Json:
    caller = request.auth
    conversation = caller.find_conversation(conversation_id)
    messages = input_items.to_messages(caller, body.items)
    with inputs.staged(caller, messages), transaction.atomic():
        conversations.lock_while_idle(conversation, Run.WORKING)
        other_messages = messages
        output_items = []
        waiting = waiting_runs.at_leaf(conversation)
        if waiting:
            pending = waiting_runs.lock_pending_steps(waiting)
            output_ids = {StepId.OUTPUT_ITEM.from_step(step.pk) for step in pending.values()}
            other_messages = waiting_runs.answer_and_stop(caller, waiting, messages, "items")
            all_items = _items(caller, conversation_id)
            output_items = [item for item in all_items if item["id"] in output_ids]
        rows = conversations.append(conversation, other_messages)
    return list_object(output_items + [input_item(row) for row in rows])


@router.get("/conversations/{conversation_id}/items")
def list_items(request: ApiRequest, conversation_id: str, paging: Query[Paging]) -> Json:
    return paging.of_list(_items(request.auth, conversation_id))


@router.get("/conversations/{conversation_id}/items/{item_id}")
def get_item(request: ApiRequest, conversation_id: str, item_id: str) -> Json:
    return find_in_list(_items(request.auth, conversation_id), item_id, "item")


@router.delete("/conversations/{conversation_id}/items/{item_id}")
@transaction.atomic
def delete_item(request: ApiRequest, conversation_id: str, item_id: str) -> Json:
    conversation = request.auth.find_conversation(conversation_id)
    item = get_item(request, conversation_id, item_id)
    waiting = waiting_runs.at_leaf(conversation)
    if waiting and item.get("call_id") in waiting_runs.lock_pending_steps(waiting):
        waiting_runs.freeze_responses(request.auth, waiting)
        commands.stop(waiting)
        return conversation_object(conversation)
    conversations.lock_while_idle(conversation)
    client_message = conversation.messages.filter(pk=item_id, run=None).first()
    if client_message:
        conversations.remove_message(client_message)
    elif item["type"] == "message":
        run = conversation.runs.filter(steps=StepId.MESSAGE.to_step(item_id)).first()
        conversations.remove_text(run or conversation.runs.get(answer=item_id), item_id)
    else:
        raise ApiError("A call that the GPT made cannot be deleted by itself.", "item_id")
    return conversation_object(conversation)


def _items(caller: ApiCaller, conversation_id: str) -> list[Json]:
    conversation = caller.find_conversation(conversation_id)
    items = []
    for message in queries.load_branch(conversation, conversation.leaf_id):
        if message.run_or_none:
            items += conversation_items(Transcript.for_caller(caller, message.run))
        else:
            items.append(input_item(message))
    return items
