"""Starts runs for API calls, and gives waiting ones their answers."""

from builder.gpts.models import GPT
from builder.gpts.spec import INSTRUCTIONS_LENGTH, Spec
from builder.lib import database
from builder.lib.ids import new_id
from runs.api import history, inputs, streaming, tools
from runs.api.auth import ApiCaller
from runs.api.errors import ApiError, unsupported
from runs.api.inputs import IncomingMessage
from runs.api.response_objects import response_object
from runs.api.schemas import Json
from runs.api.transcript import APPROVAL, Transcript, TranscriptCall
from runs.engine import budget, commands, queries, specs
from runs.engine.models import Conversation, Message, Run, Step
from runs.engine.options import RunOptions


def spec_of(gpt: GPT) -> Spec:
    """A copy of the published one, to be changed for one run."""
    assert gpt.published
    return Spec.model_validate(gpt.published.frozen | {"checks": []})


def admit(caller: ApiCaller) -> None:
    streaming.check_room(caller)
    budget.check_key(caller.key)


def conversation_for(
    caller: ApiCaller, prefix: str, extra: Json | None = None, stored: bool = True
) -> Conversation:
    made = Conversation(
        id=new_id(prefix),
        user=caller.key.user,
        made_by=caller.key.pk,
        kind=Conversation.Kind.API if stored else Conversation.Kind.UNSTORED,
        extra=extra or {},
    )
    return queries.insert_conversation(made)


def hold(conversation: Conversation, busy: tuple[str, ...] = Run.OPEN) -> None:
    """Locks it until the transaction ends, and refuses if it has a run under way."""
    conversation.refresh_from_db(from_queryset=Conversation.objects.select_for_update())
    if run := conversation.runs.filter(status__in=busy).first():
        raise ApiError(f"{conversation.pk} already has an active run {run.pk}.")


def start(
    caller: ApiCaller,
    conversation: Conversation,
    gpt: GPT,
    spec: Spec,
    terms: RunOptions,
    extra: Json,
) -> Run:
    if faults := spec.faults():
        raise ApiError(faults[0], "tools")
    return commands.queue_run(
        conversation,
        conversation.leaf_id,
        gpt,
        spec,
        version=gpt.published,
        asker=caller.asker,
        key=caller.key,
        frozen_terms=terms.model_dump(),
        extra=extra,
    )


def instruct(spec: Spec, more: str, param: str) -> None:
    spec.instructions = "\n\n".join(filter(None, [spec.instructions, more]))
    if len(spec.instructions) > INSTRUCTIONS_LENGTH:
        raise ApiError(f"Instructions may have {INSTRUCTIONS_LENGTH:,} characters in all.", param)


def add_functions(spec: Spec, definitions: list[tools.FunctionDefinition]) -> None:
    rung = spec.architecture
    if definitions and not (rung.kind == "agent" or (rung.kind == "router" and not rung.steps)):
        raise unsupported("tools", "This GPT's steps say what is called.")
    tools.add_functions(spec, definitions)


def asking(run: Run) -> dict[str, Step]:
    """By call id. Call it in a transaction, which then holds the run."""
    run.refresh_from_db(from_queryset=Run.objects.select_for_update())
    steps = run.steps.filter(status__in=Step.ASKING) if run.status == Run.Status.WAITING else []
    return {TranscriptCall(step, False).id: step for step in steps}


def answer(run: Run, outputs: list[tuple[str, str]], param: str) -> None:
    waiting = asking(run)
    if not waiting:
        raise ApiError(f"The run {run.pk} is not waiting for tool outputs.", param)
    if sorted(pk for pk, _output in outputs) != sorted(waiting):
        raise ApiError(f"Give one output for each of these calls: {', '.join(waiting)}.", param)
    for pk, output in outputs:
        choice = output.strip().lower()
        if waiting[pk].status != Step.Status.ASKED and choice not in ("allow", "deny"):
            raise ApiError(f"The output of {APPROVAL} must be 'allow' or 'deny'.", param)
        commands.resolve_step(waiting[pk], waiting[pk].attempts, choice, output)


def settle(caller: ApiCaller, run: Run) -> None:
    """Keeps its responses as they are now, before the run goes on without them."""
    for response in run.responses.filter(settled__isnull=True):
        seen = Transcript(Run.objects.get(pk=run.pk), caller.whole, response.since)
        response.settled = response_object(response, seen)
        response.save()


def close(
    caller: ApiCaller, run: Run, given: list[IncomingMessage], param: str
) -> list[IncomingMessage]:
    """Gives a waiting run its outputs and ends it there. Returns the rest of what was given."""
    waiting = asking(run)
    if any(step.status != Step.Status.ASKED for step in waiting.values()):
        raise ApiError(f"Answer {APPROVAL} by itself, in a response of the same GPT.", param)
    outputs, rest = [], []
    for new in given:
        if new.role == Message.Role.RESULT and new.extra["call_id"] in waiting:
            outputs.append((new.extra["call_id"], new.text))
        else:
            rest.append(new)
    settle(caller, run)
    answer(run, outputs, param)
    commands.stop(run)
    return rest


def waiting_in(conversation: Conversation) -> Run | None:
    return conversation.runs.filter(answer=conversation.leaf_id, status=Run.Status.WAITING).first()


def waiting_for(caller: ApiCaller, gpt: GPT, given: list[IncomingMessage]) -> Run | None:
    """The run that asked for the results that these messages end with, if it still waits."""
    if not (outputs := last_results(given)):
        return None
    steps = Step.objects.filter(
        pk=outputs[0][0].replace("call_", "step_"), status__in=Step.ASKING, run__gpt=gpt
    )
    unthreaded = caller.conversations.exclude(pk__startswith="thread_")
    if not (step := steps.filter(run__conversation__in=unthreaded).first()):
        return None
    run = step.run
    only_clients = all(s.status == Step.Status.ASKED for s in asking(run).values())
    can_begin_anew = only_clients and run.spec.architecture.kind == "agent"
    return None if can_begin_anew and history.is_rewritten(run, given) else run


def last_results(given: list[IncomingMessage]) -> list[tuple[str, str]]:
    found = []
    for message in reversed(given):
        if message.role != Message.Role.RESULT:
            break
        found.append((message.extra["call_id"], message.text))
    return found


def resume(
    caller: ApiCaller,
    run: Run,
    gpt: GPT,
    given: list[IncomingMessage],
    spec: Spec,
    terms: RunOptions,
    param: str,
) -> int:
    """It goes on under the new request's settings. Returns the position of its next step."""
    if caller.end_user and caller.asker != run.asker:
        raise ApiError("These calls were made for another end user, or by another key.", param)
    answer(run, last_results(given), param)
    inputs.unstage(given)
    before = RunOptions.model_validate(run.frozen_terms)
    terms.since, terms.rounds, terms.system = run.steps.count(), before.rounds + 1, before.system
    if len(last_results(given)) < len(given):
        terms.system = [new.text for new in given if new.role == Message.Role.SYSTEM]
    kept = run.spec.model_dump(include={"model", "open_files", "architecture"})
    pointer = specs.run_fields(gpt, gpt.published, spec, **kept)
    Run.objects.filter(pk=run.pk).update(snapshot=None, frozen_terms=terms.model_dump(), **pointer)
    return terms.since


def check_history(conversation: Conversation, spec: Spec, param: str) -> None:
    """Model servers refuse a call that is parted from its result."""
    branch = queries.messages_up_to(conversation, conversation.leaf_id)
    unanswered: set[str] = set()
    for message in branch:
        if message.role == Message.Role.CALL:
            unanswered.add(message.extra["call_id"])
        elif message.role == Message.Role.RESULT:
            if (pk := message.extra["call_id"]) not in unanswered:
                raise ApiError(f"No call is waiting for the output with call_id '{pk}'.", param)
            unanswered.remove(pk)
        elif unanswered:
            break
    if unanswered:
        raise ApiError(f"No output was given for the call '{min(unanswered)}'.", param)
    if branch and branch[-1].role == Message.Role.RESULT and spec.architecture.kind != "agent":
        raise ApiError("This GPT's steps can only go on from a stored run that still waits.", param)


def forget(run: Run, wipe: bool) -> None:
    """Deletes its conversation. Deleted pages linger in SQLite's log unless that is `wipe`d."""
    if conversation := Conversation.objects.filter(pk=run.conversation_id).first():
        commands.delete_conversation(conversation)
    if wipe:
        database.wipe_log()


def abandon(run: Run, since: int) -> None:
    """Stops a run whose client has gone, unless another request has taken it up."""
    now = Run.objects.filter(pk=run.pk, status__in=Run.WORKING).first()
    if now and now.options.since == since:
        commands.stop(run)
