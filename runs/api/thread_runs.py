"""Starts a run of an assistant on a thread."""

from typing import cast

from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from runs.api import assistant_stores, extras, overrides, resources, run_control
from runs.api.auth import ApiCaller
from runs.api.bodies.assistants import NewRun, NewThreadAndRun, Truncation
from runs.api.bodies.tools import FunctionTool, search_tool_as_sent
from runs.api.errors import ApiError
from runs.api.extras import RunExtra
from runs.api.lookup import find
from runs.api.objects.assistants import tool_objects
from runs.api.run_control import RunRequest
from runs.api.schemas import Json
from runs.api.transcript import Transcript
from runs.engine.models import Conversation
from runs.engine.options import RunOptions

EDITOR_ONLY_FIELDS = ("model", "instructions", "tools", "tool_resources")
ECHOED_FIELDS = {
    "assistant_id",
    "metadata",
    "parallel_tool_calls",
    "tool_choice",
    "truncation_strategy",
}


def start(caller: ApiCaller, thread: Conversation, body: NewRun) -> Transcript:
    """Queues a run, and gives its first transcript. Call it in a transaction."""
    gpt = find(caller.gpts, body.assistant_id, "assistant", "assistant_id")
    for name in EDITOR_ONLY_FIELDS:
        if body.has(name):
            caller.check_can_edit(gpt, name)
    spec = overrides.published_spec(gpt)
    if body.has("model"):
        overrides.set_model(caller, spec, body.model)
    if body.has("instructions"):
        spec.instructions = body.instructions
    overrides.add_instructions(spec, body.additional_instructions, "additional_instructions")
    of_assistant = assistant_stores.tool_resources(gpt, spec)
    attached = resources.store_ids(of_assistant)
    if isinstance(body, NewThreadAndRun):
        of_assistant = resources.merge(caller, of_assistant, body.tool_resources, known=attached)
    search_tool = _set_tools(spec, gpt, body)
    of_thread = extras.of_conversation(thread)["tool_resources"]
    spec.uploads = resources.file_ids(of_assistant) + resources.file_ids(of_thread)
    spec.stores = []
    if search_tool:
        named = resources.store_ids(of_assistant)
        spec.stores = [pk for pk in named if pk in attached]
        spec.requested_stores = [pk for pk in named if pk not in attached]
        spec.requested_stores += resources.store_ids(of_thread)
    resources.check_not_expired(spec.stores + spec.requested_stores)
    overrides.set_model_settings(spec, body.as_sent())

    options = _options(spec, thread, body)
    extra = _run_extra(spec, body, search_tool, caller.can_edit(gpt))
    caller = caller.for_end_user(body.end_user).inheriting_end_user(thread.runs.all())
    run = run_control.start(RunRequest(caller, gpt, spec, options), thread, extra)
    return Transcript.for_caller(caller, run)


def _set_tools(spec: Spec, gpt: GPT, body: NewRun) -> Json | None:
    """Puts a request's tools in place of all the GPT's. Returns the run's file_search tool."""
    if not body.has("tools"):
        return assistant_stores.search_tool(gpt, spec)
    search_tool = search_tool_as_sent(body.tools)
    functions = [tool.function for tool in body.tools if isinstance(tool, FunctionTool)]
    if functions and not _takes_functions(spec, body):
        # It answers without them, and so needs the tools that it has.
        overrides.offer_functions(spec, functions, body.tool_choice)
        return search_tool or assistant_stores.search_tool(gpt, spec)
    spec.functions = []
    spec.tools = []
    if not search_tool:
        spec.knowledge = []
    overrides.set_tools(spec, body.tools)
    return search_tool


def _takes_functions(spec: Spec, body: NewRun) -> bool:
    """An unedited state machine takes them too, as a thread's run can wait for each in turn."""
    if spec.architecture.kind == "machine" and not spec.architecture.steps:
        return body.tool_choice != "none"
    return overrides.takes_functions(spec, body.tool_choice)


def _options(spec: Spec, thread: Conversation, body: NewRun) -> RunOptions:
    last_messages = _last_messages(body.truncation_strategy)
    has_files = thread.files.exclude(document=None).exists()
    return RunOptions(
        max_prompt_tokens=body.max_prompt_tokens,
        max_completion_tokens=body.max_completion_tokens,
        last_messages=last_messages,
        tool_choice=overrides.tool_choice_for_model(spec, body.tool_choice, has_files),
        streamed=body.stream,
    )


def _last_messages(truncation: Truncation) -> int | None:
    if truncation.type != "last_messages":
        return None
    if not truncation.last_messages:
        raise ApiError("Say how many 'last_messages' to keep.", "truncation_strategy")
    return truncation.last_messages


def _run_extra(spec: Spec, body: NewRun, search_tool: Json | None, can_edit: bool) -> RunExtra:
    if not can_edit:
        # Someone who only uses the GPT is shown nothing but what they sent.
        search_tool = None
        spec = Spec()
        overrides.set_model_settings(spec, body.as_sent())
    extra = body.model_dump(include=ECHOED_FIELDS) | {
        "tools": tool_objects(spec, search_tool),
        "temperature": spec.tuning.temperature,
        "top_p": spec.tuning.top_p,
        "response_format": spec.tuning.response_format or "auto",
    }
    return cast(RunExtra, extra)
