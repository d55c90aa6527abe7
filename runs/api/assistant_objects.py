"""Messages, runs and run steps as the Assistants API shows and streams them."""

from runs.api.errors import ApiError
from runs.api.schemas import Json, seconds, usage
from runs.api.streaming import SseEvents, event
from runs.api.transcript import Transcript, TranscriptCall, TranscriptPart
from runs.engine.models import Attachment, Message, Run, Step

STATUSES = {
    "queued": "queued",
    "running": "in_progress",
    "waiting": "requires_action",
    "done": "completed",
    "stopped": "cancelled",
    "failed": "failed",
    "limited": "failed",
}
ENDINGS = {"stopped": "run_cancelled", "failed": "run_failed", "limited": "run_failed"}


def given_message(message: Message) -> Json:
    return {
        **_message(message.pk, message.conversation_id, message.role),
        "created_at": seconds(message.created_at),
        "content": [_text(message.text, [])],
        **message.extra,
    }


def said_message(seen: Transcript, part: TranscriptPart) -> Json:
    run = seen.run
    cut = part.done and part.cut_off
    reason = seen.incomplete.replace("_completion", "") or ENDINGS.get(run.status)
    made = (
        [file for step in seen.steps for file in step.file_list] if part is seen.parts[-1] else []
    )
    pictures = [{"type": "image_file", "image_file": {"file_id": f.pk}} for f in part.pictures]
    return {
        **_message(part.id, run.conversation_id, "assistant"),
        "created_at": seconds(part.created_at),
        "assistant_id": run.extra["assistant_id"],
        "run_id": run.pk,
        "status": "incomplete" if cut else "completed" if part.done else "in_progress",
        "incomplete_details": {"reason": reason or "run_failed"} if cut else None,
        "completed_at": seconds(part.step.ended_at) if part.step and not cut else None,
        "content": [_text(part.text, _annotations(part)), *pictures],
        "attachments": [
            {"file_id": file.pk, "tools": [{"type": "code_interpreter"}]}
            for file in made
            if not file.picture
        ],
        "metadata": run.answer.extra.get(part.id, {}),
    }


def run_object(seen: Transcript) -> Json:
    run = seen.run
    status = "incomplete" if seen.incomplete else STATUSES[run.status]
    calls = [{"id": c.id, "type": "function", "function": c.question} for c in seen.asking]
    action = {"type": "submit_tool_outputs", "submit_tool_outputs": {"tool_calls": calls}}
    reason = {"reason": seen.incomplete} if seen.incomplete.startswith("max_") else {}
    return {
        "id": run.pk,
        "object": "thread.run",
        "thread_id": run.conversation_id,
        "status": "cancelling" if run.working and run.stop_requested else status,
        "required_action": action if calls else None,
        "last_error": seen.error,
        "incomplete_details": reason if seen.incomplete else None,
        "created_at": seconds(run.created_at),
        "started_at": seconds(next((s.started_at for s in seen.steps if s.started_at), None)),
        "expires_at": None,
        **{
            f"{end}_at": seconds(run.ended_at) if status == end else None
            for end in ("completed", "cancelled", "failed")
        },
        "usage": None if run.status in Run.OPEN else usage(*seen.tokens),
        "model": seen.spec.model if seen.spec and seen.whole else "",
        "instructions": seen.spec.instructions if seen.spec and seen.whole else "",
        "max_prompt_tokens": run.options.max_prompt_tokens,
        "max_completion_tokens": run.options.max_completion_tokens,
        **run.extra,
    }


def step_object(seen: Transcript, part: TranscriptPart, with_content: bool = False) -> Json:
    run, steps = seen.run, [call.step for call in part.calls]
    kind = "tool_calls" if steps else "message_creation"
    details = [_call(c, with_content) for c in part.calls] or {"message_id": part.id}
    last = steps[-1] if steps else part.step
    status = "completed" if part.done else "in_progress"
    if last and any(s.status == Step.Status.CANCELLED for s in steps or [last]):
        status = "cancelled"
    elif not steps and last and last.status == Step.Status.FAILED:
        status = "failed"
    tokens = (part.step.prompt_tokens, part.step.completion_tokens) if part.step else (0, 0)
    return {
        "id": part.step_id,
        "object": "thread.run.step",
        "assistant_id": run.extra["assistant_id"],
        "thread_id": run.conversation_id,
        "run_id": run.pk,
        "created_at": seconds(part.created_at),
        "completed_at": seconds(last.ended_at) if last and status == "completed" else None,
        "type": kind,
        "step_details": {"type": kind, kind: details},
        "status": status,
        "last_error": seen.error if status == "failed" else None,
        "usage": usage(*tokens) if part.done else None,
        "metadata": {},
    }


class RunEvents:
    """`following.Writer`."""

    def __init__(self, opening: SseEvents, with_content: bool = False) -> None:
        self._opening, self._with_content = opening, with_content
        self._opened: set[str] = set()

    def begin(self, seen: Transcript) -> SseEvents:
        yield from self._opening
        fresh = run_object(seen) | {"required_action": None}
        for status in ("queued", "in_progress"):
            yield event(fresh | {"status": status}, f"thread.run.{status}")

    def open(self, seen: Transcript, part: TranscriptPart) -> SseEvents:
        self._opened.add(part.id)
        unfinished: Json = {"status": "in_progress", "completed_at": None}
        step: Json = step_object(seen, part) | unfinished | {"usage": None, "last_error": None}
        if part.calls:
            step["step_details"]["tool_calls"] = []
        yield from (event(step, f"thread.run.step.{n}") for n in ("created", "in_progress"))
        if not part.calls:
            message: Json = said_message(seen, part) | unfinished | {"content": []}
            yield from (event(message, f"thread.message.{n}") for n in ("created", "in_progress"))

    def text(self, part: TranscriptPart, piece: str) -> SseEvents:
        yield _message_delta(
            part, {"index": 0, "type": "text", "text": {"value": piece, "annotations": []}}
        )

    def call(self, part: TranscriptPart, call: TranscriptCall) -> SseEvents:
        shown = _call(call, False)
        blank: Json = {"function": {"output": None}, "code_interpreter": {"outputs": []}}
        shown[shown["type"]] = (
            {} if shown["type"] == "file_search" else shown[shown["type"]] | blank[shown["type"]]
        )
        yield _step_delta(part, {"index": part.calls.index(call), **shown})

    def close(self, seen: Transcript, part: TranscriptPart) -> SseEvents:
        for index, call in enumerate(part.calls if part.id in self._opened else []):
            if outputs := _call(call, False).get("code_interpreter", {}).get("outputs"):
                code = {"outputs": _indexed(outputs)}
                yield _step_delta(
                    part, {"index": index, "type": "code_interpreter", "code_interpreter": code}
                )
        if not part.calls:
            message = said_message(seen, part)
            text, *pictures = _indexed(message["content"])
            if notes := _indexed(text["text"]["annotations"]):
                yield _message_delta(part, text | {"text": {"value": "", "annotations": notes}})
            yield from (_message_delta(part, picture) for picture in pictures)
            yield event(message, f"thread.message.{message['status']}")
        step = step_object(seen, part, self._with_content)
        yield event(step, f"thread.run.step.{step['status']}")

    def end(self, seen: Transcript) -> SseEvents:
        run = run_object(seen)
        yield event(run, f"thread.run.{run['status']}")
        yield event("[DONE]", "done")

    def fail(self, error: ApiError) -> SseEvents:
        yield event({"error": error.body, **error.body}, "error")


def _message(pk: str, thread: str, role: str) -> Json:
    return {
        "id": pk,
        "object": "thread.message",
        "thread_id": thread,
        "role": role,
        "status": "completed",
        "assistant_id": None,
        "run_id": None,
        "attachments": [],
        "metadata": {},
    }


def _text(value: str, annotations: list[Json]) -> Json:
    return {"type": "text", "text": {"value": value, "annotations": annotations}}


def _annotations(part: TranscriptPart) -> list[Json]:
    found = []
    for note in part.notes:
        made = isinstance(note.target, Attachment)
        kind = "file_path" if made else "file_citation"
        if file := note.target.pk if made else note.target.document_id:
            place = {"start_index": note.start, "end_index": note.end}
            text = part.text[note.start : note.end]
            found.append({"type": kind, "text": text, kind: {"file_id": file}, **place})
    return found


def _call(call: TranscriptCall, with_content: bool) -> Json:
    kind, details = (
        "function",
        dict[str, object](name=call.step.name, arguments=call.arguments, output=call.output),
    )
    if call.built_in == "search_knowledge":
        results = [
            {"file_id": s.document_id, "file_name": s.name, "score": s.score}
            | ({"content": [{"type": "text", "text": s.text}]} if with_content else {})
            for s in call.found
        ]
        kind, details = "file_search", {"results": results}
    elif call.built_in == "run_python":
        logs = [{"type": "logs", "logs": call.output}] if call.output else []
        files = call.step.file_list
        images = [{"type": "image", "image": {"file_id": f.pk}} for f in files if f.picture]
        code = str((call.step.arguments or {}).get("code", ""))
        kind, details = "code_interpreter", {"input": code, "outputs": [*logs, *images]}
    return {"id": call.id, "type": kind, kind: details}


def _indexed(items: list[Json]) -> list[Json]:
    return [{"index": index, **item} for index, item in enumerate(items)]


def _message_delta(part: TranscriptPart, content: Json) -> str:
    name = "thread.message.delta"
    return event({"id": part.id, "object": name, "delta": {"content": [content]}}, name)


def _step_delta(part: TranscriptPart, call: Json) -> str:
    name, details = "thread.run.step.delta", {"type": "tool_calls", "tool_calls": [call]}
    return event({"id": part.step_id, "object": name, "delta": {"step_details": details}}, name)
