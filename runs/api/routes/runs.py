"""The runs of threads."""

from typing import Literal

from django.db import transaction
from django.http import HttpResponseBase
from ninja import Query, Router
from pydantic import Field

from builder.gpts.spec import INSTRUCTIONS_LENGTH, Spec
from runs.api import inputs, resources, run_control
from runs.api.auth import ApiCaller, ApiRequest, find
from runs.api.bodies import tools
from runs.api.bodies.tools import Format, Sampling, ToolChoice, Tools
from runs.api.errors import ApiError, unsupported
from runs.api.objects.assistants import RunEvents, run_object, step_object
from runs.api.routes.assistants import search_tool
from runs.api.routes.threads import Messages, NewThread, thread_object
from runs.api.schemas import Body, Count, Json, Paging, WithMetadata, one_of
from runs.api.streaming import RunFollower, event
from runs.api.transcript import Transcript
from runs.engine import commands
from runs.engine.models import Conversation, Run
from runs.engine.options import RunOptions

CONTENT = "step_details.tool_calls[*].file_search.results[*].content"
OWNERS_ALONE = ("model", "instructions", "tools", "tool_resources")

router = Router()


class Truncation(Body):
    type: Literal["auto", "last_messages"] = "auto"
    last_messages: Count | None = None


class NewRun(Sampling, WithMetadata, tools.ForEndUser):
    assistant_id: str
    model: str = ""
    instructions: str = Field("", max_length=INSTRUCTIONS_LENGTH)
    additional_instructions: str = ""
    additional_messages: Messages = []
    max_prompt_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    parallel_tool_calls: bool = True
    reasoning_effort: str | None = None
    response_format: Format = "auto"
    stream: bool = False
    tool_choice: ToolChoice = "auto"
    tools: Tools = []
    truncation_strategy: Truncation = Truncation()


class NewThreadAndRun(NewRun):
    thread: NewThread = NewThread()
    tool_resources: resources.Resources = resources.Resources()


class SubmittedOutput(Body):
    tool_call_id: str
    output: str = ""


class SubmittedOutputs(Body):
    tool_outputs: list[SubmittedOutput]
    stream: bool = False


@router.post("/threads/runs")
def create_thread_and_run(request: ApiRequest, body: NewThreadAndRun) -> Json | HttpResponseBase:
    run_control.admit(request.auth)
    given = [message.read() for message in [*body.thread.messages, *body.additional_messages]]
    with inputs.staged(request.auth, given), transaction.atomic():
        thread = body.thread.make(request.auth, given)
        seen = _start(request.auth, thread, body, body.tool_resources)
    return _reply(request, seen, body.stream, event(thread_object(thread), "thread.created"))


@router.post("/threads/{thread_id}/runs")
def create_run(request: ApiRequest, thread_id: str, body: NewRun) -> Json | HttpResponseBase:
    thread = request.auth.thread(thread_id)
    run_control.admit(request.auth)
    _with_content(request)
    given = [message.read() for message in body.additional_messages]
    with inputs.staged(request.auth, given), transaction.atomic():
        run_control.hold(thread)
        inputs.append(thread, thread.leaf_id, given)
        seen = _start(request.auth, thread, body, resources.Resources())
    return _reply(request, seen, body.stream)


@router.get("/threads/{thread_id}/runs")
def list_runs(request: ApiRequest, thread_id: str, paging: Query[Paging]) -> Json:
    runs = request.auth.thread(thread_id).runs.select_related("answer")
    runs = runs.prefetch_related("version", "snapshot")
    return paging.of_rows(runs, lambda run: run_object(Transcript(run, request.auth.whole)))


@router.get("/threads/{thread_id}/runs/{run_id}")
def get_run(request: ApiRequest, thread_id: str, run_id: str) -> Json:
    return run_object(_seen(request, thread_id, run_id))


@router.post("/threads/{thread_id}/runs/{run_id}")
def update_run(request: ApiRequest, thread_id: str, run_id: str, body: WithMetadata) -> Json:
    seen = _seen(request, thread_id, run_id)
    seen.run.extra |= body.given("metadata")
    seen.run.save(update_fields=["extra"])
    return run_object(seen)


@router.post("/threads/{thread_id}/runs/{run_id}/cancel")
def cancel_run(request: ApiRequest, thread_id: str, run_id: str) -> Json:
    seen = _seen(request, thread_id, run_id)
    if seen.run.status not in Run.OPEN:
        raise ApiError(f"Cannot cancel run with status '{run_object(seen)['status']}'.")
    commands.stop(seen.run)
    return get_run(request, thread_id, run_id)


@router.post("/threads/{thread_id}/runs/{run_id}/submit_tool_outputs")
def submit_tool_outputs(
    request: ApiRequest, thread_id: str, run_id: str, body: SubmittedOutputs
) -> Json | HttpResponseBase:
    run_control.admit(request.auth)
    with transaction.atomic():
        before, run = _seen(request, thread_id, run_id), Run.objects.get(pk=run_id)
        run_control.answer(
            run, [(o.tool_call_id, o.output) for o in body.tool_outputs], "tool_outputs"
        )
        terms = run.frozen_terms | {"streamed": body.stream}
        Run.objects.filter(pk=run_id).update(frozen_terms=terms)
        if not body.stream:
            return get_run(request, thread_id, run_id)
    return RunFollower(request.auth, run).stream(RunEvents([]), before, resumed=True)


@router.get("/threads/{thread_id}/runs/{run_id}/steps")
def list_run_steps(request: ApiRequest, thread_id: str, run_id: str, paging: Query[Paging]) -> Json:
    return paging.of_list(_steps(request, thread_id, run_id))


@router.get("/threads/{thread_id}/runs/{run_id}/steps/{step_id}")
def get_run_step(request: ApiRequest, thread_id: str, run_id: str, step_id: str) -> Json:
    return one_of(_steps(request, thread_id, run_id), step_id, "run step")


def _start(
    caller: ApiCaller, thread: Conversation, body: NewRun, instead: resources.Resources
) -> Transcript:
    gpt = find(caller.gpts, body.assistant_id, "assistant", "assistant_id")
    spec = run_control.spec_of(gpt)
    for name in filter(body.has, OWNERS_ALONE):
        caller.must_edit(gpt, name)
    if body.has("model"):
        tools.choose_model(spec, body.model)
    spec.instructions = body.instructions if body.has("instructions") else spec.instructions
    run_control.instruct(spec, body.additional_instructions, "additional_instructions")
    search = search_tool(gpt, spec)
    if body.has("tools"):
        search = tools.search_among(body.tools)
        spec.functions, spec.tools, spec.knowledge = [], [], spec.knowledge if search else []
        tools.set_tools(spec, body.tools)
    both = [instead.over(gpt.extra.get("resources", {}), caller), thread.extra["tool_resources"]]
    spec.stores = [pk for given in both for pk in resources.stores_in(given) if search]
    spec.uploads = [pk for given in both for pk in resources.files_in(given)]
    tools.check_fresh(spec.stores)
    tools.tune(spec, body.given())
    cutting = body.truncation_strategy
    if cutting.type == "last_messages" and not cutting.last_messages:
        raise ApiError("Say how many 'last_messages' to keep.", "truncation_strategy")
    terms = RunOptions(
        max_prompt_tokens=body.max_prompt_tokens,
        max_completion_tokens=body.max_completion_tokens,
        last_messages=cutting.last_messages if cutting.type == "last_messages" else None,
        tool_choice=tools.forced(
            spec, body.tool_choice, thread.files.exclude(document=None).exists()
        ),
        streamed=body.stream,
    )
    echoed = {
        "assistant_id",
        "metadata",
        "parallel_tool_calls",
        "tool_choice",
        "truncation_strategy",
    }
    # Someone who only uses the GPT is told nothing but what they sent.
    told = spec if (edits := caller.edits(gpt)) else Spec()
    tools.tune(told, body.given())
    extra = body.model_dump(include=echoed) | {
        "tools": tools.shown(spec, search) if edits else [],
        "temperature": told.tuning.temperature,
        "top_p": told.tuning.top_p,
        "response_format": told.tuning.response_format or "auto",
    }
    caller = caller.naming(body.end_user).following(thread.runs.all())
    run = run_control.start(caller, thread, gpt, spec, terms, extra)
    return Transcript(run, caller.whole)


def _reply(
    request: ApiRequest, seen: Transcript, stream: bool, *first: str
) -> Json | HttpResponseBase:
    if not stream:
        return run_object(seen)
    opening = [*first, event(run_object(seen), "thread.run.created")]
    return RunFollower(request.auth, seen.run).stream(
        RunEvents(opening, _with_content(request)), seen
    )


def _seen(request: ApiRequest, thread_id: str, run_id: str) -> Transcript:
    runs = request.auth.thread(thread_id).runs.select_related("answer")
    return Transcript(find(runs, run_id, "run"), request.auth.whole)


def _steps(request: ApiRequest, thread_id: str, run_id: str) -> list[Json]:
    seen, with_content = _seen(request, thread_id, run_id), _with_content(request)
    return [step_object(seen, part, with_content) for part in seen.parts if part.text or part.calls]


def _with_content(request: ApiRequest) -> bool:
    wanted = {*request.GET.getlist("include[]"), *request.GET.getlist("include")}
    if wanted - {CONTENT}:
        raise unsupported("include", f"It can hold only {CONTENT}.")
    return bool(wanted)
