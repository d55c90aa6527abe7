"""Makes, locks and changes the conversations behind threads, responses and completions."""

from builder.gpts.spec import Spec
from runs.api import extras, resources
from runs.api.auth import ApiCaller
from runs.api.bodies.threads import NewThread
from runs.api.errors import ApiError
from runs.api.extras import ConversationExtra
from runs.api.ids import ConversationType
from runs.api.inputs import IncomingMessage
from runs.api.transcript import Transcript
from runs.engine import attachments, queries
from runs.engine.models import Conversation, Message, Run


def create(
    caller: ApiCaller,
    conversation_type: ConversationType,
    extra: ConversationExtra | None = None,
    is_stored: bool = True,
) -> Conversation:
    conversation = Conversation(
        id=conversation_type.new_id(),
        user=caller.key.user,
        made_by=caller.key.pk,
        kind=Conversation.Kind.API if is_stored else Conversation.Kind.UNSTORED,
        extra=extra or {},
    )
    return queries.insert_conversation(conversation)


def create_thread(
    caller: ApiCaller, body: NewThread, messages: list[IncomingMessage]
) -> Conversation:
    tool_resources = resources.merge(caller, {}, body.tool_resources)
    extra = ConversationExtra(metadata=body.metadata, tool_resources=tool_resources)
    thread = create(caller, ConversationType.THREAD, extra)
    append(thread, messages)
    return thread


def lock_while_idle(conversation: Conversation, busy_statuses: tuple[str, ...] = Run.OPEN) -> None:
    """Locks a conversation until the transaction ends, and refuses if it has a run under way."""
    conversation.refresh_from_db(from_queryset=Conversation.objects.select_for_update())
    run = conversation.runs.filter(status__in=busy_statuses).first()
    if run:
        raise ApiError(f"{conversation.pk} already has an active run {run.pk}.")


def append(conversation: Conversation, messages: list[IncomingMessage]) -> list[Message]:
    """Stores messages after the leaf, and makes the last the leaf. Call it in a transaction."""
    rows = []
    for message in messages:
        row = Message(
            conversation=conversation,
            parent_id=conversation.leaf_id,
            role=message.role,
            text=message.text,
            extra=message.extra,
        )
        attachments.attach(queries.insert_message(row), message.uploads)
        conversation.leaf_id = row.pk
        rows.append(row)
    queries.update_conversation(conversation.pk, leaf_id=conversation.leaf_id)
    return rows


def remove_message(message: Message) -> None:
    """Deletes a message that a client sent, and joins up the branch around it."""
    conversation = message.conversation
    conversation.messages.filter(parent=message).update(parent=message.parent_id)
    Conversation.objects.filter(pk=conversation.pk, leaf=message).update(leaf=message.parent_id)
    message.delete()


def remove_text(run: Run, message_id: str) -> None:
    """Deletes one of the messages that a run wrote. The calls around it stay."""
    part = next(part for part in Transcript(run).text_parts if part.id == message_id)
    if part.step:
        part.step.output = part.step.response.model_copy(update={"text": ""}).model_dump()
        part.step.save(update_fields=["output"])
    if not part.leads_to_calls:
        Message.objects.filter(pk=run.answer_id).update(text="")
    if part.is_blank_answer:
        Run.objects.filter(pk=run.pk).update(status=Run.Status.DONE, error_code="", error="")


def check_calls_have_results(conversation: Conversation, spec: Spec, param: str) -> None:
    """Refuses a branch in which a call is parted from its result, as model servers would."""
    branch = queries.messages_up_to(conversation, conversation.leaf_id)
    unanswered: set[str] = set()
    for message in branch:
        if message.role == Message.Role.CALL:
            unanswered.add(extras.of_message(message)["call_id"])
        elif message.role == Message.Role.RESULT:
            call_id = extras.of_message(message)["call_id"]
            if call_id not in unanswered:
                raise ApiError(
                    f"No call is waiting for the output with call_id '{call_id}'.", param
                )
            unanswered.remove(call_id)
        elif unanswered:
            break
    if unanswered:
        raise ApiError(f"No output was given for the call '{min(unanswered)}'.", param)
    if branch and branch[-1].role == Message.Role.RESULT and spec.architecture.kind != "agent":
        raise ApiError("This GPT's steps can only go on from a stored run that still waits.", param)
