"""A thread's run, as the Assistants API streams it."""

from builder.lib import sse
from runs.api.errors import ApiError
from runs.api.objects.threads import call_object, run_message_object, run_object, step_object
from runs.api.schemas import Json
from runs.api.streaming import SseEvents, json_event
from runs.api.transcript import Transcript, TranscriptCall, TranscriptPart

IN_PROGRESS: Json = {"status": "in_progress", "completed_at": None}


class RunEvents:
    """The Assistants API's `EventWriter`. Its stream begins with `first_events`."""

    def __init__(self, first_events: SseEvents = (), with_content: bool = False) -> None:
        self._first_events = first_events
        self._with_content = with_content
        # A resumed stream also ends parts that an earlier stream started.
        self._started_parts: set[str] = set()

    def start_run(self, transcript: Transcript) -> SseEvents:
        yield from self._first_events
        run = run_object(transcript) | {"required_action": None}
        yield json_event(run | {"status": "queued"}, "thread.run.queued")
        yield json_event(run | {"status": "in_progress"}, "thread.run.in_progress")

    def start_part(self, transcript: Transcript, part: TranscriptPart) -> SseEvents:
        self._started_parts.add(part.id)
        step: Json = (
            step_object(transcript, part) | IN_PROGRESS | {"usage": None, "last_error": None}
        )
        if part.calls:
            step["step_details"]["tool_calls"] = []
        yield json_event(step, "thread.run.step.created")
        yield json_event(step, "thread.run.step.in_progress")
        if not part.calls:
            message: Json = run_message_object(transcript, part) | IN_PROGRESS | {"content": []}
            yield json_event(message, "thread.message.created")
            yield json_event(message, "thread.message.in_progress")

    def add_text(self, part: TranscriptPart, delta: str) -> SseEvents:
        text = {"value": delta, "annotations": []}
        yield _message_delta(part, {"index": 0, "type": "text", "text": text})

    def add_call(self, part: TranscriptPart, call: TranscriptCall) -> SseEvents:
        """A call without its result, even if it has one by now.

        The SDK's event handler takes a call's first delta for its creation, and passes only the
        later ones to `on_tool_call_delta`. So the code or the arguments come in a second.
        """
        call_type = call_object(call)["type"]
        header = {"index": part.calls.index(call), "type": call_type}
        opening: Json = {}
        content: Json = {}
        if call_type == "code_interpreter":
            opening = {"input": "", "outputs": []}
            content = {"input": call.text_argument("code")}
        elif call_type == "function":
            opening = {"name": call.step.name, "arguments": "", "output": None}
            content = {"arguments": call.arguments}
        yield _step_delta(part, header | {"id": call.id, call_type: opening})
        if content:
            yield _step_delta(part, header | {call_type: content})

    def end_part(self, transcript: Transcript, part: TranscriptPart) -> SseEvents:
        if not part.calls:
            yield from _end_message(transcript, part)
        elif part.id in self._started_parts:
            yield from _code_output_deltas(part)
        step = step_object(transcript, part, self._with_content)
        yield json_event(step, f"thread.run.step.{step['status']}")

    def end_run(self, transcript: Transcript) -> SseEvents:
        run = run_object(transcript)
        yield json_event(run, f"thread.run.{run['status']}")
        yield sse.event("[DONE]", "done")

    def fail(self, error: ApiError) -> SseEvents:
        yield json_event({"error": error.body, **error.body}, "error")


def _end_message(transcript: Transcript, part: TranscriptPart) -> SseEvents:
    message = run_message_object(transcript, part)
    text, *pictures = _with_indexes(message["content"])
    annotations = _with_indexes(text["text"]["annotations"])
    if annotations:
        yield _message_delta(part, text | {"text": {"value": "", "annotations": annotations}})
    for picture in pictures:
        yield _message_delta(part, picture)
    yield json_event(message, f"thread.message.{message['status']}")


def _code_output_deltas(part: TranscriptPart) -> SseEvents:
    for index, call in enumerate(part.calls):
        outputs = call_object(call).get("code_interpreter", {}).get("outputs")
        if outputs:
            code = {"outputs": _with_indexes(outputs)}
            delta = {"index": index, "type": "code_interpreter", "code_interpreter": code}
            yield _step_delta(part, delta)


def _with_indexes(items: list[Json]) -> list[Json]:
    return [{"index": index, **item} for index, item in enumerate(items)]


def _message_delta(part: TranscriptPart, content: Json) -> str:
    name = "thread.message.delta"
    return json_event({"id": part.id, "object": name, "delta": {"content": [content]}}, name)


def _step_delta(part: TranscriptPart, call: Json) -> str:
    name = "thread.run.step.delta"
    details = {"type": "tool_calls", "tool_calls": [call]}
    return json_event(
        {"id": part.step_id, "object": name, "delta": {"step_details": details}}, name
    )
