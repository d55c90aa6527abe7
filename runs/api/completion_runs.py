"""Starts or resumes the run behind a chat completion, and deletes it soon after its answer."""

from dataclasses import dataclass
from functools import partial

from django.db import transaction

from runs.api import conversations, inputs, overrides, reasoning, run_control, tasks, waiting_runs
from runs.api.auth import ApiCaller
from runs.api.bodies.completions import NewCompletion
from runs.api.ids import ConversationType
from runs.api.run_control import RunRequest
from runs.api.streaming import RunFollower
from runs.api.transcript import Transcript
from runs.engine import queries
from runs.engine.models import Run, Step
from runs.engine.options import RunOptions


@dataclass(frozen=True)
class StartedCompletion:
    """A completion whose run is queued. Its follower must wait or stream, as that cleans up."""

    follower: RunFollower
    transcript: Transcript


def start(caller: ApiCaller, body: NewCompletion) -> StartedCompletion:
    caller = caller.for_end_user(body.end_user)
    gpt = caller.find_model(body.model)
    run_control.admit(caller)
    spec = overrides.published_spec(gpt)
    overrides.offer_functions(spec, body.allowed_functions, body.plain_tool_choice)
    if body.web_search_options:
        location = body.web_search_options.user_location.approximate
        overrides.add_web_search(caller, gpt, spec, location)
    overrides.set_model_settings(spec, body.settings())
    messages = [message for sent in body.messages for message in sent.to_messages()]
    has_files = any(message.files for message in messages)
    options = RunOptions(
        max_completion_tokens=body.max_completion_tokens or body.max_tokens,
        tool_choice=overrides.tool_choice_for_model(spec, body.plain_tool_choice, has_files),
        streamed=body.stream,
    )
    request = RunRequest(caller, gpt, spec, options)
    with inputs.staged(caller, messages), transaction.atomic():
        run = waiting_runs.answered_by(caller, gpt, messages)
        if run and not run.responses.exists():
            since = waiting_runs.resume(run, request, messages, "messages")
        else:
            conversation = conversations.create(caller, ConversationType.CHAIN, is_stored=False)
            reasoning.restore(caller, gpt, messages)
            conversations.append(conversation, messages)
            conversations.check_calls_have_results(conversation, spec, "messages")
            run = run_control.start(request, conversation)
            since = 0
        transcript = Transcript.for_caller(caller, run, since)
    follower = RunFollower(caller, run, since, on_close=partial(_clean_up, run))
    return StartedCompletion(follower, transcript)


def _clean_up(run: Run) -> None:
    """Deletes a completion's run, now or at the next sweep.

    One that waits only for the client's functions stays, so that its work is not done twice.
    """
    current = queries.load_run(run.pk)
    if not current:
        return
    if current.status not in Run.OPEN:
        # The sweep deletes many at once for the price of one.
        queries.update_conversation(run.conversation_id, updated_at=tasks.LONG_AGO)
        return
    waiting_steps = run.steps.filter(status__in=Step.WAITING)
    if set(waiting_steps.values_list("status", flat=True)) != {Step.Status.NEEDS_RESULT}:
        run_control.delete_with_conversation(run)
        return
    reasoning.keep(current)
