"""What came before a request, where it does not simply go on from a waiting run."""

from collections.abc import Collection

from builder.functions.names import wire_name
from runs.api import extras, reasoning
from runs.api.errors import unsupported
from runs.api.inputs import IncomingMessage
from runs.api.transcript import Transcript, TranscriptCall
from runs.engine import queries
from runs.engine.models import Conversation, Message, Run, Step

FILES_STAY = "Its files stay with its own conversation."


def copy_branch(conversation: Conversation, pending_ids: Collection[str]) -> list[IncomingMessage]:
    """A conversation's branch as new messages, for a response that must not be added to it.

    The copy ends at the pending calls, which are left without their results.
    """
    branch = queries.load_branch(conversation, conversation.leaf_id)
    if any(message.file_list for message in branch):
        raise unsupported("previous_response_id", FILES_STAY)
    copies = []
    for message in branch:
        if message.run_or_none:
            copies += _copy_run(message.run, pending_ids)
        else:
            copies.append(IncomingMessage(message.role, message.text, extras.of_message(message)))
    return copies


def is_rewritten(run: Run, messages: list[IncomingMessage]) -> bool:
    """Whether the client has changed the history that the run has, system messages aside."""
    if all(message.is_result for message in messages):
        return False
    branch = queries.load_branch(run.conversation, run.answer.parent_id)
    stored = [(row.role, row.text) for row in branch if row.role != Message.Role.SYSTEM]
    sent = [(new.role, new.text) for new in messages if new.role != Message.Role.SYSTEM]
    if sent[: len(stored)] != stored:
        return True
    calls = [TranscriptCall(step) for step in run.steps.filter(status=Step.Status.DONE)]
    stored_outputs = {call.id: call.step.result.text for call in calls if call.is_client_side}
    for message in messages:
        has_stored_output = message.is_result and message.call_id in stored_outputs
        if has_stored_output and message.text and message.text != stored_outputs[message.call_id]:
            return True
    return False


def _copy_run(run: Run, pending_ids: Collection[str]) -> list[IncomingMessage]:
    copies = []
    for part in Transcript(run).parts:
        if part.text:
            copies.append(IncomingMessage.from_assistant(part.text))
        calls = [call for call in part.calls if _is_copied(call)]
        reasoning_by_id = reasoning.of_calls(run.step_list, [call.step for call in calls])
        for call in calls:
            copy = IncomingMessage.call(call.id, wire_name(call.step.name, ()), call.arguments)
            if call.id in reasoning_by_id:
                copy.extra["reasoning"] = reasoning_by_id[call.id]
            copies.append(copy)
        answered = [call for call in calls if call.id not in pending_ids]
        for call in answered:
            if call.is_client_side and call.pictures:
                raise unsupported("previous_response_id", FILES_STAY)
            copies.append(IncomingMessage.result(call.id, call.step.result.text))
        if len(answered) < len(calls):
            break
    return copies


def _is_copied(call: TranscriptCall) -> bool:
    # What built-in tools found is not copied: it must go when its file is deleted.
    return call.is_client_side or not (call.step.built_in_tool or call.step.label)
