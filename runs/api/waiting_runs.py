"""Finds the run that waits for a client's tool outputs, and gives them to it."""

from collections.abc import Sequence
from dataclasses import dataclass

from builder.gpts.models import GPT
from runs.api import history, inputs
from runs.api.auth import ApiCaller
from runs.api.errors import ApiError
from runs.api.ids import StepId
from runs.api.inputs import IncomingMessage
from runs.api.objects.responses import response_object
from runs.api.run_control import RunRequest
from runs.api.transcript import APPROVAL_FUNCTION, Transcript
from runs.engine import attachments, commands, specs
from runs.engine.attachments import Upload
from runs.engine.models import Conversation, Message, Run, Step
from runs.engine.options import RunOptions
from runs.tools.base import ToolKind

# The fields of a spec that a request cannot change in a run that has begun.
FIXED_FIELDS = {"model", "open_files", "architecture"}


@dataclass(frozen=True)
class CallOutput:
    """What a client answers to one call."""

    call_id: str
    text: str
    pictures: Sequence[Upload] = ()

    @classmethod
    def of(cls, message: IncomingMessage) -> "CallOutput":
        return cls(message.call_id, message.text, message.uploads)


def at_leaf(conversation: Conversation) -> Run | None:
    """The waiting run that the conversation's branch ends with."""
    return conversation.runs.filter(answer=conversation.leaf_id, status=Run.Status.WAITING).first()


def answered_by(caller: ApiCaller, gpt: GPT, messages: list[IncomingMessage]) -> Run | None:
    """The run that asked for the results that these messages end with, if it still waits."""
    outputs = trailing_outputs(messages)
    if not outputs:
        return None
    step = Step.objects.filter(
        pk=StepId.CALL.to_step(outputs[0].call_id),
        status__in=Step.WAITING,
        run__gpt=gpt,
        run__conversation__in=caller.conversations_except_threads,
    ).first()
    if not step:
        return None
    run = step.run
    needs_approval = any(_needs_approval(step) for step in lock_pending_steps(run).values())
    can_start_over = not needs_approval and run.spec.architecture.kind == "agent"
    if can_start_over and history.is_rewritten(run, messages):
        return None
    return run


def trailing_outputs(messages: list[IncomingMessage]) -> list[CallOutput]:
    """The results that the messages end with, the last one first."""
    outputs = []
    for message in reversed(messages):
        if not message.is_result:
            break
        outputs.append(CallOutput.of(message))
    return outputs


def lock_pending_steps(run: Run) -> dict[str, Step]:
    """Locks a run until the transaction ends, and gives its waiting steps by call id."""
    run.refresh_from_db(from_queryset=Run.objects.select_for_update())
    if run.status != Run.Status.WAITING:
        return {}
    steps = run.steps.filter(status__in=Step.WAITING)
    return {StepId.CALL.from_step(step.pk): step for step in steps}


def submit_outputs(run: Run, outputs: list[CallOutput], param: str) -> None:
    """Answers every waiting step of a run, which queues it again."""
    pending = lock_pending_steps(run)
    if not pending:
        raise ApiError(f"The run {run.pk} is not waiting for tool outputs.", param)
    if sorted(output.call_id for output in outputs) != sorted(pending):
        raise ApiError(f"Give one output for each of these calls: {', '.join(pending)}.", param)
    for output in outputs:
        step = pending[output.call_id]
        choice = output.text.strip().lower()
        if _needs_approval(step) and choice not in ("allow", "deny"):
            raise ApiError(f"The output of {APPROVAL_FUNCTION} must be 'allow' or 'deny'.", param)
        if output.pictures:
            _attach_pictures(run, step, output.pictures, param)
        commands.resolve_step(step, step.attempts, choice, output.text)


def resume(run: Run, request: RunRequest, messages: list[IncomingMessage], param: str) -> int:
    """Continues a run under a new request's settings. Returns the position of its next step."""
    caller = request.caller
    if caller.end_user and caller.asker != run.asker:
        raise ApiError("These calls were made for another end user, or by another key.", param)
    outputs = trailing_outputs(messages)
    submit_outputs(run, outputs, param)
    # The run has the history already, and has taken only the outputs' files.
    inputs.unstage(messages[: -len(outputs)])

    previous = RunOptions.model_validate(run.stored_options)
    options = request.options
    options.since = run.steps.count()
    options.rounds = previous.rounds + 1
    options.system = previous.system
    resends_history = len(outputs) < len(messages)
    if resends_history:
        options.system = [new.text for new in messages if new.role == Message.Role.SYSTEM]

    fixed = run.spec.model_dump(include=FIXED_FIELDS)
    spec_fields = specs.run_fields(request.gpt, request.gpt.published, request.spec, **fixed)
    Run.objects.filter(pk=run.pk).update(
        snapshot=None, stored_options=options.model_dump(), **spec_fields
    )
    return options.since


def answer_and_stop(
    caller: ApiCaller, run: Run, messages: list[IncomingMessage], param: str
) -> list[IncomingMessage]:
    """Gives a waiting run its outputs and ends it there. Returns the other messages."""
    pending = lock_pending_steps(run)
    if any(_needs_approval(step) for step in pending.values()):
        raise ApiError(
            f"Answer {APPROVAL_FUNCTION} by itself, in a response of the same GPT.", param
        )
    outputs = []
    other_messages = []
    for message in messages:
        if message.is_result and message.call_id in pending:
            outputs.append(CallOutput.of(message))
        else:
            other_messages.append(message)
    freeze_responses(caller, run)
    submit_outputs(run, outputs, param)
    commands.stop(run)
    return other_messages


def freeze_responses(caller: ApiCaller, run: Run) -> None:
    """Keeps a run's responses as they are now, before the run goes on without them."""
    for response in run.responses.filter(settled__isnull=True):
        response.settled = response_object(response, Transcript.of_response(caller, response))
        response.save()


def _attach_pictures(run: Run, step: Step, pictures: Sequence[Upload], param: str) -> None:
    if step.tool_kind != ToolKind.CLIENT:
        raise ApiError("Only the output of one of your own functions can have pictures.", param)
    attachments.check_room(run.conversation, [picture.stored.size for picture in pictures])
    for picture in pictures:
        step.files.create(
            conversation=run.conversation, upload=picture.source, **picture.stored.model_dump()
        )


def _needs_approval(step: Step) -> bool:
    """Whether a waiting step wants "allow" or "deny", rather than a function's result."""
    return step.status != Step.Status.NEEDS_RESULT
