"""A response, as the Responses API streams it."""

from itertools import count

from runs.api.errors import ApiError
from runs.api.models import Response
from runs.api.objects.responses import message_item, part_items, response_object
from runs.api.schemas import Json
from runs.api.streaming import SseEvents, json_event
from runs.api.transcript import Transcript, TranscriptCall, TranscriptPart


class ResponseEvents:
    """The Responses API's `EventWriter`. Only text is streamed; a call is sent once it is done."""

    def __init__(self, response: Response) -> None:
        self._response = response
        self._sequence_numbers = count()
        # The position of the item that is being sent.
        self._output_index = 0
        self._sent_ids: set[str] = set()

    def start_run(self, transcript: Transcript) -> SseEvents:
        response = response_object(self._response, transcript)
        response |= {"status": "in_progress", "output": []}
        yield self._event("created", response=response)
        yield self._event("in_progress", response=response)

    def start_part(self, transcript: Transcript, part: TranscriptPart) -> SseEvents:
        if part.calls:
            return
        item = message_item(transcript, part) | {"status": "in_progress", "content": []}
        yield self._event("output_item.added", item=item, output_index=self._output_index)
        empty_text = {"type": "output_text", "text": "", "annotations": []}
        yield self._content_event("content_part.added", part, part=empty_text)

    def add_text(self, part: TranscriptPart, delta: str) -> SseEvents:
        yield self._content_event("output_text.delta", part, delta=delta, logprobs=[])

    def add_call(self, part: TranscriptPart, call: TranscriptCall) -> SseEvents:
        return []

    def end_part(self, transcript: Transcript, part: TranscriptPart) -> SseEvents:
        if part.calls:
            for item in part_items(transcript, part, self._response.echo["include"]):
                yield from self._send_item(item)
            return
        item = message_item(transcript, part)
        [content] = item["content"]
        for index, annotation in enumerate(content["annotations"]):
            yield self._content_event(
                "output_text.annotation.added", part, annotation=annotation, annotation_index=index
            )
        yield self._content_event("output_text.done", part, text=part.text, logprobs=[])
        yield self._content_event("content_part.done", part, part=content)
        yield self._end_item(item)

    def end_run(self, transcript: Transcript) -> SseEvents:
        response = response_object(self._response, transcript)
        for item in response["output"]:
            if item["id"] not in self._sent_ids:
                yield from self._send_item(item)
        # The API has no event for a cancelled response.
        name = response["status"].replace("cancelled", "incomplete")
        yield self._event(name, response=response)

    def fail(self, error: ApiError) -> SseEvents:
        number = next(self._sequence_numbers)
        yield json_event(error.body | {"type": "error", "sequence_number": number}, "error")

    def _send_item(self, item: Json) -> SseEvents:
        """All the events of an item that is already complete."""
        is_function_call = item["type"] == "function_call"
        started = item | {"status": "in_progress"}
        if is_function_call:
            started["arguments"] = ""
        yield self._event("output_item.added", item=started, output_index=self._output_index)
        if is_function_call:
            arguments = item["arguments"]
            location = {"item_id": item["id"], "output_index": self._output_index}
            yield self._event("function_call_arguments.delta", delta=arguments, **location)
            yield self._event(
                "function_call_arguments.done", arguments=arguments, name=item["name"], **location
            )
        yield self._end_item(item)

    def _end_item(self, item: Json) -> str:
        event = self._event("output_item.done", item=item, output_index=self._output_index)
        self._sent_ids.add(item["id"])
        self._output_index += 1
        return event

    def _content_event(self, name: str, part: TranscriptPart, /, **fields: object) -> str:
        return self._event(
            name, item_id=part.id, output_index=self._output_index, content_index=0, **fields
        )

    def _event(self, name: str, /, **fields: object) -> str:
        event_type = f"response.{name}"
        number = next(self._sequence_numbers)
        return json_event({"type": event_type, "sequence_number": number, **fields}, event_type)
