"""Responses, conversations and their items, as the Responses API shows them."""

from runs.api import extras
from runs.api.ids import StepId
from runs.api.models import Response
from runs.api.schemas import Json, TokenCount, unix_time
from runs.api.transcript import (
    Annotation,
    FunctionCallJson,
    Transcript,
    TranscriptCall,
    TranscriptPart,
)
from runs.engine.models import Attachment, Conversation, Message, Run, Step
from runs.tools.builtin import interpreter, knowledge, web_search

# The statuses of a run that decide a response's by themselves.
RUN_STATUSES = {"queued": "queued", "running": "in_progress", "stopped": "cancelled"}


def response_object(response: Response, transcript: Transcript) -> Json:
    if response.settled:
        return dict(response.settled)
    run = transcript.run
    echo = dict(response.echo)
    include = echo.pop("include")
    output = [item for part in transcript.parts for item in part_items(transcript, part, include)]
    error = transcript.error
    approval_problem = transcript.approval_problem
    if approval_problem and not echo["store"]:
        message = f"{approval_problem} Only a stored response can pause for that."
        error = {"code": "server_error", "message": message}
    else:
        output += _pending_call_items(transcript)
    return {
        "id": response.pk,
        "object": "response",
        "created_at": unix_time(response.created_at),
        "completed_at": unix_time(run.ended_at),
        "status": _response_status(transcript, has_error=bool(error)),
        "error": error,
        "incomplete_details": _incomplete_details(transcript),
        "output": output,
        "usage": None if run.working else _usage(transcript.tokens),
        **transcript.fallback_field,
        **echo,
    }


def conversation_object(conversation: Conversation) -> Json:
    return {
        "id": conversation.pk,
        "object": "conversation",
        "created_at": unix_time(conversation.created_at),
        "metadata": extras.of_conversation(conversation)["metadata"],
    }


def input_item(message: Message) -> Json:
    """A message that the client sent, as an item."""
    item = {"id": message.pk, "status": "completed"}
    extra = extras.of_message(message)
    if message.role == Message.Role.CALL:
        call = {"call_id": extra["call_id"], "name": extra["name"], "arguments": message.text}
        return {**item, **call, "type": "function_call"}
    if message.role == Message.Role.RESULT:
        output = _function_output(message.text, message.file_list)
        return {**item, **extra, "type": "function_call_output", "output": output}
    text: Json = {"type": "input_text", "text": message.text}
    if message.role == Message.Role.ASSISTANT:
        text = _output_text(message.text, [])
    content = [text, *_file_parts(message)]
    return {**item, "type": "message", "role": extra["role"], "content": content}


def conversation_items(transcript: Transcript) -> list[Json]:
    """A run's items, with the calls that the client has answered, and its answers."""
    items = []
    for part in transcript.parts:
        items += part_items(transcript, part, include=[])
        for call in part.calls:
            if call.is_client_side and call.step.status == Step.Status.DONE:
                items.append(_function_call_item(call, call.function))
                items.append(_function_output_item(call))
    return items + _pending_call_items(transcript)


def part_items(transcript: Transcript, part: TranscriptPart, include: list[str]) -> list[Json]:
    """A part's message, or an item for each of its calls that the server made."""
    if part.is_message:
        return [message_item(transcript, part)]
    return [
        _server_call_item(call, transcript.run, include)
        for call in part.calls
        if not call.is_client_side and call.step.status not in Step.WAITING
    ]


def message_item(transcript: Transcript, part: TranscriptPart) -> Json:
    if not part.is_done:
        status = "in_progress"
    elif part.is_cut_off:
        status = "incomplete"
    else:
        status = "completed"
    annotations = [_annotation(annotation, transcript.run) for annotation in part.annotations]
    return {
        "type": "message",
        "id": part.id,
        "role": "assistant",
        "status": status,
        "content": [_output_text(part.text, annotations)],
    }


def _response_status(transcript: Transcript, has_error: bool) -> str:
    if transcript.run.status in RUN_STATUSES:
        return RUN_STATUSES[transcript.run.status]
    if transcript.incomplete_reason:
        return "incomplete"
    if has_error:
        return "failed"
    return "completed"


def _incomplete_details(transcript: Transcript) -> Json | None:
    if transcript.ran_out_of_tokens:
        return {"reason": "max_output_tokens"}
    if transcript.incomplete_reason:
        return {"reason": transcript.incomplete_reason}
    return None


def _usage(tokens: TokenCount) -> Json:
    return {
        "input_tokens": tokens.prompt,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": tokens.completion,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": tokens.total,
    }


def _output_text(text: str, annotations: list[Json]) -> Json:
    return {"type": "output_text", "text": text, "annotations": annotations}


def _file_parts(message: Message) -> list[Json]:
    """A message's files. One that came as bytes has our copy's id, so it can be sent again."""
    copies = message.files.filter(upload=None).iterator()
    parts = []
    for part in extras.of_message(message).get("files", []):
        if not part.get("file_id"):
            copy = next(copies, None)
            has_url = part.get("image_url") or part.get("file_url")
            if copy and not has_url:
                part = part | {"file_id": copy.pk}
        parts.append(part)
    return parts


def _annotation(annotation: Annotation, run: Run) -> Json:
    target = annotation.target
    span = {"start_index": annotation.start, "end_index": annotation.end}
    if isinstance(target, Attachment):
        return {
            "type": "container_file_citation",
            "file_id": target.pk,
            "filename": target.name,
            "container_id": run.conversation_id,
            **span,
        }
    if target.document_id and not target.url:
        return {
            "type": "file_citation",
            "index": annotation.start,
            "file_id": target.document_id,
            "filename": target.name,
        }
    return {"type": "url_citation", "url": target.url, "title": target.name, **span}


def _pending_call_items(transcript: Transcript) -> list[Json]:
    return [
        _function_call_item(call, call.function_for_client) for call in transcript.pending_calls
    ]


def _function_call_item(call: TranscriptCall, function: FunctionCallJson) -> Json:
    return {
        "type": "function_call",
        "status": "completed",
        "id": StepId.CALL_ITEM.from_step(call.step.pk),
        "call_id": call.id,
        **function,
    }


def _function_output_item(call: TranscriptCall) -> Json:
    return {
        "type": "function_call_output",
        "id": StepId.OUTPUT_ITEM.from_step(call.step.pk),
        "output": _function_output(call.output, call.pictures),
        "call_id": call.id,
        "status": "completed",
    }


def _function_output(text: str | None, pictures: list[Attachment]) -> str | list[Json] | None:
    """A function's output. Its pictures have our copies' ids, so that it can be sent again."""
    if not pictures:
        return text
    images = [{"type": "input_image", "file_id": file.pk, "detail": "auto"} for file in pictures]
    return [{"type": "input_text", "text": text or ""}, *images]


def _server_call_item(call: TranscriptCall, run: Run, include: list[str]) -> Json:
    """A call that the server made. A tool that OpenAI has no item for is shown as an MCP call."""
    step = call.step
    item: Json = {"id": step.pk, "status": _call_status(step)}
    query = call.text_argument("query")
    if step.built_in_tool == knowledge.SEARCH:
        results = _search_results(call) if "file_search_call.results" in include else None
        return item | {"type": "file_search_call", "queries": [query], "results": results}
    if step.built_in_tool == web_search.NAME:
        return item | {"type": "web_search_call", "action": {"type": "search", "query": query}}
    if step.built_in_tool == interpreter.NAME:
        images = [
            {"type": "image", "url": f"/v1/files/{file.pk}/content"} for file in call.pictures
        ]
        return item | {
            "type": "code_interpreter_call",
            "container_id": run.conversation_id,
            "code": call.text_argument("code"),
            "outputs": [{"type": "logs", "logs": call.output or ""}, *images],
        }
    return {
        **item,
        **call.function,
        "output": call.output,
        "type": "mcp_call",
        "server_label": "gptsmith",
    }


def _call_status(step: Step) -> str:
    if step.status in Step.OPEN:
        return "in_progress"
    if step.status == Step.Status.DONE:
        return "completed"
    return "failed"


def _search_results(call: TranscriptCall) -> list[Json]:
    return [
        {
            "file_id": source.document_id,
            "filename": source.name,
            "score": source.score,
            "text": source.text,
        }
        for source in call.passages
    ]
