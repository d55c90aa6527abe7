"""Threads and their messages. A thread is a conversation."""

from django.db import transaction
from ninja import Query, Router

from runs.api import conversations, extras, inputs, resources, thread_messages
from runs.api.auth import ApiRequest
from runs.api.bodies.threads import NewMessage, NewThread, ThreadChange
from runs.api.objects.threads import client_message_object, thread_object
from runs.api.paging import Paging
from runs.api.schemas import Json, WithMetadata, deleted_object
from runs.engine import commands
from runs.engine.models import Message, Run

router = Router()


@router.post("/threads")
def create_thread(request: ApiRequest, body: NewThread = NewThread()) -> Json:  # noqa: B008
    messages = [message.to_message() for message in body.messages]
    with inputs.staged(request.auth, messages), transaction.atomic():
        return thread_object(conversations.create_thread(request.auth, body, messages))


@router.get("/threads/{thread_id}")
def get_thread(request: ApiRequest, thread_id: str) -> Json:
    return thread_object(request.auth.find_thread(thread_id))


@router.post("/threads/{thread_id}")
@transaction.atomic
def update_thread(request: ApiRequest, thread_id: str, body: ThreadChange) -> Json:
    caller = request.auth
    thread = caller.find_thread(thread_id)
    extra = extras.of_conversation(thread)
    extra["tool_resources"] = resources.merge(caller, extra["tool_resources"], body.tool_resources)
    if body.has("metadata"):
        extra["metadata"] = body.metadata
    thread.save(update_fields=["extra"])
    return thread_object(thread)


@router.delete("/threads/{thread_id}")
def delete_thread(request: ApiRequest, thread_id: str) -> Json:
    commands.delete_conversation(request.auth.find_thread(thread_id))
    return deleted_object(thread_id, "thread.deleted")


@router.post("/threads/{thread_id}/messages")
def create_message(request: ApiRequest, thread_id: str, body: NewMessage) -> Json:
    thread = request.auth.find_thread(thread_id)
    messages = [body.to_message()]
    with inputs.staged(request.auth, messages), transaction.atomic():
        conversations.lock_while_idle(thread)
        [row] = conversations.append(thread, messages)
        return client_message_object(row)


@router.get("/threads/{thread_id}/messages")
def list_messages(
    request: ApiRequest, thread_id: str, paging: Query[Paging], run_id: str = ""
) -> Json:
    thread = request.auth.find_thread(thread_id)
    return thread_messages.page(request.auth, thread, paging, run_id)


@router.get("/threads/{thread_id}/messages/{message_id}")
def get_message(request: ApiRequest, thread_id: str, message_id: str) -> Json:
    thread = request.auth.find_thread(thread_id)
    return thread_messages.find_message(request.auth, thread, message_id)


@router.post("/threads/{thread_id}/messages/{message_id}")
@transaction.atomic
def update_message(
    request: ApiRequest, thread_id: str, message_id: str, body: WithMetadata
) -> Json:
    message = get_message(request, thread_id, message_id) | body.as_sent("metadata")
    if message["run_id"]:
        row = Message.objects.get(run=message["run_id"])
        extras.of_answer(row)[message_id] = message["metadata"]
    else:
        row = Message.objects.get(pk=message_id)
        extras.of_message(row)["metadata"] = message["metadata"]
    row.save(update_fields=["extra"])
    return message


@router.delete("/threads/{thread_id}/messages/{message_id}")
@transaction.atomic
def delete_message(request: ApiRequest, thread_id: str, message_id: str) -> Json:
    conversations.lock_while_idle(request.auth.find_thread(thread_id))
    run_id = get_message(request, thread_id, message_id)["run_id"]
    if run_id:
        conversations.remove_text(Run.objects.get(pk=run_id), message_id)
    else:
        conversations.remove_message(Message.objects.get(pk=message_id))
    return deleted_object(message_id, "thread.message.deleted")
