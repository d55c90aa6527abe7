"""What came before a request, where it does not simply go on from a waiting run."""

from collections.abc import Collection

from builder.functions.names import wire_name
from runs.api.errors import unsupported
from runs.api.inputs import IncomingMessage
from runs.api.transcript import Transcript, TranscriptCall
from runs.engine import queries
from runs.engine.models import Conversation, Message, Run, Step


def retold(conversation: Conversation, pending: Collection[str]) -> list[IncomingMessage]:
    """Its branch, for a response that must not be added to it. It ends at the `pending` calls,
    which are left without their results."""
    branch = queries.load_branch(conversation, conversation.leaf_id)
    if any(message.file_list for message in branch):
        raise unsupported("previous_response_id", "Its files stay with its own conversation.")
    found = []
    for m in branch:
        found += (
            _of_run(m.run, pending) if m.run_or_none else [IncomingMessage(m.role, m.text, m.extra)]
        )
    return found


def is_rewritten(run: Run, given: list[IncomingMessage]) -> bool:
    """Whether the client has changed what the run was told, system messages aside."""
    if all(new.role == Message.Role.RESULT for new in given):
        return False
    branch = queries.load_branch(run.conversation, run.answer.parent_id)
    before = [(m.role, m.text) for m in branch if m.role != Message.Role.SYSTEM]
    now = [(new.role, new.text) for new in given if new.role != Message.Role.SYSTEM]
    calls = (TranscriptCall(step, True) for step in run.steps.filter(status=Step.Status.DONE))
    outputs = {call.id: call.step.result.text for call in calls if call.is_clients}
    results = (new for new in given if new.role == Message.Role.RESULT and new.text)
    return now[: len(before)] != before or any(
        outputs.get(new.extra["call_id"], new.text) != new.text for new in results
    )


def _of_run(run: Run, pending: Collection[str]) -> list[IncomingMessage]:
    found = []
    for part in Transcript(run, True).parts:
        if part.text:
            found.append(IncomingMessage(Message.Role.ASSISTANT, part.text, {"role": "assistant"}))
        # What built-in tools found is not copied: it must go when its file is deleted.
        calls = [
            c for c in part.calls if c.is_clients or not (c.step.built_in_tool or c.step.label)
        ]
        for call in calls:
            about = {"call_id": call.id, "name": wire_name(call.step.name, ())}
            found.append(IncomingMessage(Message.Role.CALL, call.arguments, about))
        answered = [call for call in calls if call.id not in pending]
        found += [
            IncomingMessage(Message.Role.RESULT, call.step.result.text, {"call_id": call.id})
            for call in answered
        ]
        if len(answered) < len(calls):
            break
    return found
