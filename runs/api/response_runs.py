"""Starts or resumes the run behind a response.

Responses that follow one another are a branch of one conversation.
"""

from dataclasses import replace

from builder.gpts.models import GPT
from runs.api import conversations, extras, history, overrides, resources, run_control, waiting_runs
from runs.api.auth import ApiCaller
from runs.api.bodies.responses import FileSearch, FlatFunction, Interpreter, NewResponse, WebSearch
from runs.api.errors import ApiError
from runs.api.ids import ConversationType
from runs.api.inputs import IncomingMessage
from runs.api.models import Response
from runs.api.objects.responses import input_item, response_object
from runs.api.run_control import RunRequest
from runs.api.transcript import APPROVAL_FUNCTION, Transcript
from runs.engine.models import Conversation, Message, Run
from runs.engine.options import RunOptions


def start(
    caller: ApiCaller, gpt: GPT, body: NewResponse, messages: list[IncomingMessage]
) -> Response:
    """Stores a response and queues its run. Call it in a transaction."""
    request = _run_request(caller, gpt, body, has_files=any(message.files for message in messages))
    conversation = _conversation_to_continue(caller, body)
    waiting = None
    if conversation:
        waiting = waiting_runs.at_leaf(conversation)
    elif body.store:
        waiting = waiting_runs.answered_by(caller, gpt, messages)

    # Without a conversation, whatever comes before the outputs is the history, sent again.
    adds_messages = conversation and not all(message.is_result for message in messages)
    if waiting and waiting.gpt_id == gpt.pk and not adds_messages:
        waiting_runs.freeze_responses(caller, waiting)
        since = waiting_runs.resume(waiting, request, messages, "input")
        return _create_response(waiting, body, _unsaved_rows(waiting, messages), since)

    if not conversation:
        conversation = conversations.create(caller, ConversationType.CHAIN, is_stored=body.store)
    if waiting:
        other_messages = waiting_runs.answer_and_stop(caller, waiting, messages, "input")
        conversations.append(conversation, other_messages)
        rows = _unsaved_rows(waiting, messages)
    else:
        rows = conversations.append(conversation, messages)
    return _create_response(_start_run(request, conversation, body), body, rows)


def _run_request(caller: ApiCaller, gpt: GPT, body: NewResponse, has_files: bool) -> RunRequest:
    """The request's instructions and tools are added to the GPT's own."""
    spec = overrides.published_spec(gpt)
    overrides.add_instructions(spec, body.instructions or "", "instructions")
    tools = body.allowed_tools
    functions = [tool for tool in tools if isinstance(tool, FlatFunction)]
    overrides.offer_functions(spec, functions, body.nested_tool_choice)
    for tool in tools:
        if isinstance(tool, FileSearch):
            resources.check_stores(caller, tool.vector_store_ids)
            spec.requested_stores += tool.vector_store_ids
            spec.searching = tool.search_settings.model_copy(update={"only": tool.filters})
        elif isinstance(tool, WebSearch):
            overrides.add_web_search(caller, gpt, spec, tool.user_location)
        elif isinstance(tool, Interpreter):
            overrides.require_tool(caller, gpt, spec, "code_interpreter")
            spec.uploads += [file.pk for file in caller.find_files(tool.container.file_ids)]
    overrides.set_model_settings(spec, body.settings())
    options = RunOptions(
        max_completion_tokens=body.max_output_tokens,
        tool_choice=overrides.tool_choice_for_model(spec, body.nested_tool_choice, has_files),
        streamed=body.stream,
        keeps_history=body.truncation == "disabled",
    )
    return RunRequest(caller, gpt, spec, options)


def _conversation_to_continue(caller: ApiCaller, body: NewResponse) -> Conversation | None:
    """The conversation that the request goes on from, with its leaf where the response goes."""
    if body.conversation_id:
        conversation = caller.find_conversation(body.conversation_id)
        conversations.lock_while_idle(conversation, Run.WORKING)
        return conversation
    if not body.previous_response_id:
        return None
    previous = caller.find_response(body.previous_response_id, "previous_response_id")
    if previous.is_working:
        raise ApiError(f"The response {previous.pk} has not ended.", "previous_response_id")
    conversation = previous.run.conversation
    conversation.leaf_id = previous.run.answer_id
    is_in_conversation = ConversationType.CONVERSATION.matches(conversation.pk)
    if body.store and not (previous.settled or is_in_conversation):
        return conversation
    return _copy_up_to(caller, previous, conversation, is_stored=body.store)


def _copy_up_to(
    caller: ApiCaller, previous: Response, conversation: Conversation, is_stored: bool
) -> Conversation:
    """A new chain with the history as it was when the previous response ended."""
    output = response_object(previous, Transcript.of_response(caller, previous))["output"]
    pending = {item["call_id"]: item["name"] for item in output if item["type"] == "function_call"}
    if APPROVAL_FUNCTION in pending.values():
        rule = "is answered once, as it was asked: stored, and in its conversation."
        raise ApiError(f"{APPROVAL_FUNCTION} {rule}", "previous_response_id")
    copy = conversations.create(caller, ConversationType.CHAIN, is_stored=is_stored)
    conversations.append(copy, history.copy_branch(conversation, pending))
    return copy


def _start_run(request: RunRequest, conversation: Conversation, body: NewResponse) -> Run:
    if not conversation.leaf_id:
        raise ApiError("Give some 'input'.", "input")
    conversations.check_calls_have_results(conversation, request.spec, "input")
    caller = request.caller
    if body.previous_response_id:
        caller = caller.inheriting_end_user(Run.objects.filter(responses=body.previous_response_id))
    elif body.conversation:
        caller = caller.inheriting_end_user(conversation.runs.all())
        if not caller.end_user:
            made_for = extras.of_conversation(conversation).get("end_user", "")
            caller = replace(caller, end_user=made_for)
    return run_control.start(replace(request, caller=caller), conversation)


def _unsaved_rows(run: Run, messages: list[IncomingMessage]) -> list[Message]:
    """Stand-ins to list as input items, as outputs are stored in steps and not as messages."""
    rows = []
    for message in messages:
        row = Message(role=message.role, text=message.text, extra=message.extra)
        paths = [upload.stored.file for upload in message.uploads]
        row.file_list = list(run.conversation.files.filter(file__in=paths)) if paths else []
        rows.append(row)
    return rows


def _create_response(run: Run, body: NewResponse, rows: list[Message], since: int = 0) -> Response:
    items = [input_item(row) for row in rows]
    return run.responses.create(since=since, echo=body.echo(), given=items)
