"""The runs of threads, and their steps."""

from django.db import transaction
from django.http import HttpResponseBase
from ninja import Query, Router

from runs.api import conversations, extras, inputs, run_control, thread_runs, waiting_runs
from runs.api.auth import ApiRequest
from runs.api.bodies.assistants import NewRun, NewThreadAndRun, SubmittedOutputs
from runs.api.errors import ApiError, unsupported
from runs.api.events.threads import RunEvents
from runs.api.lookup import find, find_in_list
from runs.api.objects.threads import run_object, step_object, thread_object
from runs.api.paging import Paging
from runs.api.schemas import Json, WithMetadata
from runs.api.streaming import RunFollower, json_event
from runs.api.transcript import Transcript
from runs.api.waiting_runs import CallOutput
from runs.engine import commands
from runs.engine.models import Run

# The one value that `include` can have.
SEARCH_CONTENT = "step_details.tool_calls[*].file_search.results[*].content"

router = Router()


@router.post("/threads/runs")
def create_thread_and_run(request: ApiRequest, body: NewThreadAndRun) -> Json | HttpResponseBase:
    caller = request.auth
    run_control.admit(caller)
    messages = [sent.to_message() for sent in [*body.thread.messages, *body.additional_messages]]
    with inputs.staged(caller, messages), transaction.atomic():
        thread = conversations.create_thread(caller, body.thread, messages)
        transcript = thread_runs.start(caller, thread, body)
    if body.stream:
        return _stream(request, transcript, json_event(thread_object(thread), "thread.created"))
    return run_object(transcript)


@router.post("/threads/{thread_id}/runs")
def create_run(request: ApiRequest, thread_id: str, body: NewRun) -> Json | HttpResponseBase:
    caller = request.auth
    thread = caller.find_thread(thread_id)
    run_control.admit(caller)
    # A bad `include` is refused before the run starts.
    _includes_content(request)
    messages = [sent.to_message() for sent in body.additional_messages]
    with inputs.staged(caller, messages), transaction.atomic():
        conversations.lock_while_idle(thread)
        conversations.append(thread, messages)
        transcript = thread_runs.start(caller, thread, body)
    if body.stream:
        return _stream(request, transcript)
    return run_object(transcript)


@router.get("/threads/{thread_id}/runs")
def list_runs(request: ApiRequest, thread_id: str, paging: Query[Paging]) -> Json:
    runs = request.auth.find_thread(thread_id).runs.select_related("answer")
    runs = runs.prefetch_related("version", "snapshot")
    return paging.of_rows(runs, lambda run: run_object(Transcript.for_caller(request.auth, run)))


@router.get("/threads/{thread_id}/runs/{run_id}")
def get_run(request: ApiRequest, thread_id: str, run_id: str) -> Json:
    return run_object(_find_transcript(request, thread_id, run_id))


@router.post("/threads/{thread_id}/runs/{run_id}")
def update_run(request: ApiRequest, thread_id: str, run_id: str, body: WithMetadata) -> Json:
    transcript = _find_transcript(request, thread_id, run_id)
    if body.has("metadata"):
        extras.of_run(transcript.run)["metadata"] = body.metadata
        transcript.run.save(update_fields=["extra"])
    return run_object(transcript)


@router.post("/threads/{thread_id}/runs/{run_id}/cancel")
def cancel_run(request: ApiRequest, thread_id: str, run_id: str) -> Json:
    transcript = _find_transcript(request, thread_id, run_id)
    if transcript.run.status not in Run.OPEN:
        raise ApiError(f"Cannot cancel run with status '{run_object(transcript)['status']}'.")
    commands.stop(transcript.run)
    return get_run(request, thread_id, run_id)


@router.post("/threads/{thread_id}/runs/{run_id}/submit_tool_outputs")
def submit_tool_outputs(
    request: ApiRequest, thread_id: str, run_id: str, body: SubmittedOutputs
) -> Json | HttpResponseBase:
    run_control.admit(request.auth)
    outputs = [CallOutput(sent.tool_call_id, sent.output) for sent in body.tool_outputs]
    with transaction.atomic():
        before = _find_transcript(request, thread_id, run_id)
        # A second copy of the run, so that the transcript stays as the client last had it.
        run = Run.objects.get(pk=run_id)
        waiting_runs.submit_outputs(run, outputs, "tool_outputs")
        options = run.stored_options | {"streamed": body.stream}
        Run.objects.filter(pk=run_id).update(stored_options=options)
        if not body.stream:
            return get_run(request, thread_id, run_id)
    return RunFollower(request.auth, run).stream(RunEvents(), before, is_resumed=True)


@router.get("/threads/{thread_id}/runs/{run_id}/steps")
def list_run_steps(request: ApiRequest, thread_id: str, run_id: str, paging: Query[Paging]) -> Json:
    return paging.of_list(_step_objects(request, thread_id, run_id))


@router.get("/threads/{thread_id}/runs/{run_id}/steps/{step_id}")
def get_run_step(request: ApiRequest, thread_id: str, run_id: str, step_id: str) -> Json:
    return find_in_list(_step_objects(request, thread_id, run_id), step_id, "run step")


def _stream(request: ApiRequest, transcript: Transcript, *first_events: str) -> HttpResponseBase:
    created = json_event(run_object(transcript), "thread.run.created")
    writer = RunEvents([*first_events, created], _includes_content(request))
    return RunFollower(request.auth, transcript.run).stream(writer, transcript)


def _find_transcript(request: ApiRequest, thread_id: str, run_id: str) -> Transcript:
    runs = request.auth.find_thread(thread_id).runs.select_related("answer")
    return Transcript.for_caller(request.auth, find(runs, run_id, "run"))


def _step_objects(request: ApiRequest, thread_id: str, run_id: str) -> list[Json]:
    transcript = _find_transcript(request, thread_id, run_id)
    with_content = _includes_content(request)
    parts = [part for part in transcript.parts if not part.is_empty]
    return [step_object(transcript, part, with_content) for part in parts]


def _includes_content(request: ApiRequest) -> bool:
    """Whether the request asks for the text that searches found. Refuses any other `include`."""
    include = {*request.GET.getlist("include[]"), *request.GET.getlist("include")}
    if include - {SEARCH_CONTENT}:
        raise unsupported("include", f"It can hold only {SEARCH_CONTENT}.")
    return bool(include)
