"""A chat completion, as a stream of chunks."""

from builder.lib import sse
from runs.api.errors import ApiError
from runs.api.objects.completions import check_succeeded, finish_reason, source_objects
from runs.api.objects.threads import pending_call_objects
from runs.api.schemas import Json, usage_object
from runs.api.streaming import SseEvents, json_event
from runs.api.transcript import Transcript, TranscriptCall, TranscriptPart


class CompletionEvents:
    """The `EventWriter` of Chat Completions. It shows only text, and the client's own calls."""

    def __init__(self, header: Json, with_usage: bool) -> None:
        self._header = header | {"object": "chat.completion.chunk"}
        self._with_usage = with_usage
        self._has_sent_text = False

    def start_run(self, transcript: Transcript) -> SseEvents:
        yield self._chunk({"role": "assistant", "content": ""})

    def start_part(self, transcript: Transcript, part: TranscriptPart) -> SseEvents:
        if self._has_sent_text and not (part.calls or part.is_blank_answer):
            yield self._chunk({"content": "\n\n"})

    def add_text(self, part: TranscriptPart, delta: str) -> SseEvents:
        self._has_sent_text = True
        yield self._chunk({"content": delta})

    def add_call(self, part: TranscriptPart, call: TranscriptCall) -> SseEvents:
        return []

    def end_part(self, transcript: Transcript, part: TranscriptPart) -> SseEvents:
        return []

    def end_run(self, transcript: Transcript) -> SseEvents:
        try:
            check_succeeded(transcript)
        except ApiError as error:
            yield from self.fail(error)
            return
        for index, call in enumerate(pending_call_objects(transcript)):
            yield self._chunk({"tool_calls": [{"index": index, **call}]})
        yield self._chunk({}, finish_reason(transcript), sources=source_objects(transcript))
        if self._with_usage:
            yield json_event(
                self._header | {"choices": [], "usage": usage_object(transcript.tokens)}
            )
        yield sse.event("[DONE]")

    def fail(self, error: ApiError) -> SseEvents:
        yield json_event({"error": error.body})

    def _chunk(self, delta: Json, finish: str | None = None, **fields: object) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return json_event(self._header | {"choices": [choice], **fields})
