"""Turns the Responses API's input items into messages, looking up those that are references."""

from runs.api import extras
from runs.api.auth import ApiCaller
from runs.api.bodies.items import ItemReference, Items
from runs.api.errors import not_found, unsupported
from runs.api.history import FILES_STAY
from runs.api.ids import StepId
from runs.api.inputs import IncomingMessage
from runs.api.transcript import TranscriptCall
from runs.engine.models import Message, Step


def to_messages(caller: ApiCaller, items: Items) -> list[IncomingMessage]:
    messages = []
    for item in items:
        if isinstance(item, ItemReference):
            messages += _look_up(caller, item.id)
        else:
            messages += item.to_messages()
    return messages


def _look_up(caller: ApiCaller, item_id: str) -> list[IncomingMessage]:
    """A copy of an earlier item, which is either a stored message or a step of a run."""
    conversations = caller.stored_conversations
    message = Message.objects.filter(pk=item_id, conversation__in=conversations).first()
    if message:
        return [_copy_message(message)]
    steps = Step.objects.filter(run__conversation__in=conversations)
    if StepId.MESSAGE.matches(item_id):
        step = steps.filter(pk=StepId.MESSAGE.to_step(item_id), speaks=True).first()
        if step:
            return [IncomingMessage.from_assistant(step.response.text)]
    elif StepId.CALL_ITEM.matches(item_id):
        step = steps.filter(pk=StepId.CALL_ITEM.to_step(item_id), kind=Step.Kind.TOOL).first()
        if step:
            return [_copy_call(step)]
    elif steps.filter(pk=item_id).exists():
        # Like a `TraceItem` that is sent in full, it adds nothing.
        return []
    raise not_found("item", item_id, "input")


def _copy_message(message: Message) -> IncomingMessage:
    if message.files.exists():
        raise unsupported("item_reference", FILES_STAY)
    extra = extras.of_message(message)
    if message.role == Message.Role.CALL:
        return IncomingMessage.call(extra["call_id"], extra["name"], message.text)
    if message.role == Message.Role.RESULT:
        return IncomingMessage.result(extra["call_id"], message.text)
    return IncomingMessage(message.role, message.text, {"role": message.role})


def _copy_call(step: Step) -> IncomingMessage:
    call = TranscriptCall(step)
    function = call.function_for_client if step.status in Step.WAITING else call.function
    return IncomingMessage.call(call.id, function["name"], function["arguments"])
