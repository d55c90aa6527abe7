"""Threads, their messages, runs and run steps, as the Assistants API shows them."""

from runs.api import extras
from runs.api.schemas import Json, TokenCount, unix_time, usage_object
from runs.api.transcript import Transcript, TranscriptCall, TranscriptPart
from runs.engine.models import Attachment, Conversation, Message, Run, Source, Step
from runs.tools.builtin import interpreter, knowledge

RUN_STATUSES = {
    "queued": "queued",
    "running": "in_progress",
    "waiting": "requires_action",
    "done": "completed",
    "stopped": "cancelled",
    "failed": "failed",
    "limited": "failed",
}


def thread_object(thread: Conversation) -> Json:
    return {
        "id": thread.pk,
        "object": "thread",
        "created_at": unix_time(thread.created_at),
        **extras.of_conversation(thread),
    }


def client_message_object(message: Message) -> Json:
    """A message that the client sent."""
    return {
        **_message_defaults(message.pk, message.conversation_id, message.role),
        "created_at": unix_time(message.created_at),
        "content": [_text_content(message.text, [])],
        **extras.of_message(message),
    }


def run_message_object(transcript: Transcript, part: TranscriptPart) -> Json:
    """A message that a run wrote."""
    run = transcript.run
    pictures = [
        {"type": "image_file", "image_file": {"file_id": file.pk}} for file in part.pictures
    ]
    message = {
        **_message_defaults(part.id, run.conversation_id, "assistant"),
        "created_at": unix_time(part.created_at),
        "assistant_id": extras.of_run(run)["assistant_id"],
        "run_id": run.pk,
        "status": "completed" if part.is_done else "in_progress",
        "incomplete_details": None,
        "completed_at": None,
        "content": [_text_content(part.text, _annotations(part)), *pictures],
        "metadata": extras.of_answer(run.answer).get(part.id, {}),
    }
    if part.is_done and part.is_cut_off:
        message["status"] = "incomplete"
        message["incomplete_details"] = {"reason": _why_cut_off(transcript)}
    elif part.step:
        message["completed_at"] = unix_time(part.step.ended_at)
    if part is transcript.parts[-1]:
        message["attachments"] = [
            {"file_id": file.pk, "tools": [{"type": "code_interpreter"}]}
            for step in transcript.steps
            for file in step.file_list
            if not file.picture
        ]
    return message


def run_object(transcript: Transcript) -> Json:
    run = transcript.run
    status = "incomplete" if transcript.incomplete_reason else RUN_STATUSES[transcript.status]
    started_at = next((step.started_at for step in transcript.steps if step.started_at), None)
    result = {
        "id": run.pk,
        "object": "thread.run",
        "thread_id": run.conversation_id,
        "status": "cancelling" if run.working and run.stop_requested else status,
        "required_action": _required_action(transcript),
        "last_error": transcript.error,
        "incomplete_details": _incomplete_details(transcript),
        "created_at": unix_time(run.created_at),
        "started_at": unix_time(started_at),
        "expires_at": None,
        "completed_at": None,
        "cancelled_at": None,
        "failed_at": None,
        "usage": None,
        "model": "",
        "instructions": "",
        "max_prompt_tokens": run.options.max_prompt_tokens,
        "max_completion_tokens": run.options.max_completion_tokens,
        **extras.of_run(run),
    }
    if status in ("completed", "cancelled", "failed"):
        result[f"{status}_at"] = unix_time(run.ended_at)
    if run.status not in Run.OPEN:
        result["usage"] = usage_object(transcript.tokens)
    if transcript.spec:
        result["model"] = transcript.spec.model
        result["instructions"] = transcript.spec.instructions
    return result


def step_object(transcript: Transcript, part: TranscriptPart, with_content: bool = False) -> Json:
    run = transcript.run
    details: Json
    if part.calls:
        calls = [call_object(call, with_content) for call in part.calls]
        details = {"type": "tool_calls", "tool_calls": calls}
    else:
        details = {"type": "message_creation", "message_creation": {"message_id": part.id}}
    status = _step_status(part)
    last_step = part.calls[-1].step if part.calls else part.step
    completed_at = None
    if last_step and status == "completed":
        completed_at = last_step.ended_at
    tokens = TokenCount()
    if part.step:
        tokens = TokenCount(part.step.prompt_tokens, part.step.completion_tokens)
    return {
        "id": part.step_id,
        "object": "thread.run.step",
        "assistant_id": extras.of_run(run)["assistant_id"],
        "thread_id": run.conversation_id,
        "run_id": run.pk,
        "created_at": unix_time(part.created_at),
        "completed_at": unix_time(completed_at),
        "type": details["type"],
        "step_details": details,
        "status": status,
        "last_error": transcript.error if status == "failed" else None,
        "usage": usage_object(tokens) if part.is_done else None,
        "metadata": {},
    }


def call_object(call: TranscriptCall, with_content: bool = False) -> Json:
    """A call in a run step. `with_content` adds the text of the passages that a search found."""
    details: Json
    if call.step.built_in_tool == knowledge.SEARCH:
        call_type = "file_search"
        details = {"results": [_search_result(source, with_content) for source in call.passages]}
    elif call.step.built_in_tool == interpreter.NAME:
        call_type = "code_interpreter"
        details = {"input": call.text_argument("code"), "outputs": _code_outputs(call)}
    else:
        call_type = "function"
        details = {**call.function, "output": call.output}
    return {"id": call.id, "type": call_type, call_type: details}


def pending_call_objects(transcript: Transcript) -> list[Json]:
    """The calls for the client to answer. Chat Completions writes them in the same way."""
    return [
        {"id": call.id, "type": "function", "function": call.function_for_client}
        for call in transcript.pending_calls
    ]


def _message_defaults(pk: str, thread_id: str, role: str) -> Json:
    return {
        "id": pk,
        "object": "thread.message",
        "thread_id": thread_id,
        "role": role,
        "status": "completed",
        "assistant_id": None,
        "run_id": None,
        "attachments": [],
        "metadata": {},
    }


def _text_content(value: str, annotations: list[Json]) -> Json:
    return {"type": "text", "text": {"value": value, "annotations": annotations}}


def _annotations(part: TranscriptPart) -> list[Json]:
    annotations = []
    for annotation in part.annotations:
        target = annotation.target
        if isinstance(target, Attachment):
            annotation_type = "file_path"
            file_id = target.pk
        elif target.document_id:
            annotation_type = "file_citation"
            file_id = target.document_id
        else:
            # This API has no annotation for a web page.
            continue
        annotations.append(
            {
                "type": annotation_type,
                "text": part.text[annotation.start : annotation.end],
                annotation_type: {"file_id": file_id},
                "start_index": annotation.start,
                "end_index": annotation.end,
            }
        )
    return annotations


def _why_cut_off(transcript: Transcript) -> str:
    reason = transcript.incomplete_reason
    if reason == Run.ErrorCode.MAX_COMPLETION_TOKENS:
        return "max_tokens"
    if reason:
        return reason
    if transcript.run.status == Run.Status.STOPPED:
        return "run_cancelled"
    return "run_failed"


def _required_action(transcript: Transcript) -> Json | None:
    calls = pending_call_objects(transcript)
    if not calls:
        return None
    return {"type": "submit_tool_outputs", "submit_tool_outputs": {"tool_calls": calls}}


def _incomplete_details(transcript: Transcript) -> Json | None:
    if transcript.ran_out_of_tokens:
        return {"reason": transcript.incomplete_reason}
    if transcript.incomplete_reason:
        # A run's only reasons are the two token limits.
        return {}
    return None


def _step_status(part: TranscriptPart) -> str:
    if part.calls:
        if any(call.step.status == Step.Status.CANCELLED for call in part.calls):
            return "cancelled"
    elif part.step and part.step.status == Step.Status.CANCELLED:
        return "cancelled"
    elif part.step and part.step.status == Step.Status.FAILED:
        return "failed"
    return "completed" if part.is_done else "in_progress"


def _search_result(source: Source, with_content: bool) -> Json:
    result: Json = {"file_id": source.document_id, "file_name": source.name, "score": source.score}
    if with_content:
        result["content"] = [{"type": "text", "text": source.text}]
    return result


def _code_outputs(call: TranscriptCall) -> list[Json]:
    outputs: list[Json] = []
    logs = call.output
    if logs:
        outputs.append({"type": "logs", "logs": logs})
    for picture in call.pictures:
        outputs.append({"type": "image", "image": {"file_id": picture.pk}})
    return outputs
