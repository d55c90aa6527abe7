"""A response as the Responses API shows and streams it."""

from itertools import count

from runs.api.errors import ApiError
from runs.api.models import Response
from runs.api.schemas import Json, seconds
from runs.api.streaming import SseEvents, event
from runs.api.transcript import Transcript, TranscriptCall, TranscriptPart
from runs.engine.models import Attachment, Run, Step

STATUSES = {"queued": "queued", "running": "in_progress", "stopped": "cancelled"}


def response_object(response: Response, seen: Transcript) -> Json:
    if response.settled:
        return dict(response.settled)
    error, questions = seen.error, _questions(seen)
    if seen.cannot_wait and not response.echo["store"]:
        message = f"{seen.cannot_wait} Only a stored response can pause for that."
        error, questions = {"code": "server_error", "message": message}, []
    status = "incomplete" if seen.incomplete else "failed" if error else "completed"
    reason = "max_output_tokens" if seen.incomplete.startswith("max_") else seen.incomplete
    prompt, completion = seen.tokens
    usage = {
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": completion,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": prompt + completion,
    }
    echo = dict(response.echo)
    include = echo.pop("include")
    return {
        "id": response.pk,
        "object": "response",
        "created_at": seconds(response.created_at),
        "completed_at": seconds(seen.run.ended_at),
        "status": STATUSES.get(seen.run.status, status),
        "error": error,
        "incomplete_details": {"reason": reason} if reason else None,
        "output": [*(i for part in seen.parts for i in _items(seen, part, include)), *questions],
        "usage": None if seen.run.working else usage,
        **echo,
    }


def conversation_items(seen: Transcript) -> list[Json]:
    """With the calls that the client has answered, and its answers."""
    found = []
    for part in seen.parts:
        found += _items(seen, part, [])
        for call in (c for c in part.calls if c.is_clients and c.step.status == Step.Status.DONE):
            answer = {
                "type": "function_call_output",
                "id": f"fco_{call.id[5:]}",
                "output": call.output,
            }
            found.append(_function(call, {"name": call.step.name, "arguments": call.arguments}))
            found.append(answer | {"call_id": call.id, "status": "completed"})
    return found + _questions(seen)


class ResponseEvents:
    """`following.Writer`."""

    def __init__(self, response: Response) -> None:
        self._response, self._numbers, self._index = response, count(), 0
        self._sent: set[str] = set()

    def begin(self, seen: Transcript) -> SseEvents:
        fresh = response_object(self._response, seen) | {"status": "in_progress", "output": []}
        yield from (self._event(name, response=fresh) for name in ("created", "in_progress"))

    def open(self, seen: Transcript, part: TranscriptPart) -> SseEvents:
        if not part.calls:
            item = _message(seen, part) | {"status": "in_progress", "content": []}
            yield self._event("output_item.added", item=item, output_index=self._index)
            blank = {"type": "output_text", "text": "", "annotations": []}
            yield self._inside("content_part.added", part, part=blank)

    def text(self, part: TranscriptPart, piece: str) -> SseEvents:
        yield self._inside("output_text.delta", part, delta=piece, logprobs=[])

    def call(self, part: TranscriptPart, call: TranscriptCall) -> SseEvents:
        return []

    def close(self, seen: Transcript, part: TranscriptPart) -> SseEvents:
        if part.calls:
            for item in _items(seen, part, self._response.echo["include"]):
                yield from self._whole(item)
            return
        item = _message(seen, part)
        [content] = item["content"]
        for index, note in enumerate(content["annotations"]):
            yield self._inside(
                "output_text.annotation.added", part, annotation=note, annotation_index=index
            )
        yield self._inside("output_text.done", part, text=part.text, logprobs=[])
        yield self._inside("content_part.done", part, part=content)
        yield self._done(item)

    def end(self, seen: Transcript) -> SseEvents:
        response = response_object(self._response, seen)
        for item in response["output"]:
            yield from self._whole(item) if item["id"] not in self._sent else []
        yield self._event(response["status"].replace("cancelled", "incomplete"), response=response)

    def fail(self, error: ApiError) -> SseEvents:
        yield event(error.body | {"type": "error", "sequence_number": next(self._numbers)}, "error")

    def _whole(self, item: Json) -> SseEvents:
        arguments = item["arguments"] if item["type"] == "function_call" else None
        begun = item | {"status": "in_progress"} | ({"arguments": ""} if arguments else {})
        yield self._event("output_item.added", item=begun, output_index=self._index)
        if arguments:
            place = {"item_id": item["id"], "output_index": self._index}
            yield self._event("function_call_arguments.delta", delta=arguments, **place)
            yield self._event(
                "function_call_arguments.done", arguments=arguments, name=item["name"], **place
            )
        yield self._done(item)

    def _done(self, item: Json) -> str:
        self._sent.add(item["id"])
        self._index += 1
        return self._event("output_item.done", item=item, output_index=self._index - 1)

    def _inside(self, kind: str, part: TranscriptPart, /, **fields: object) -> str:
        return self._event(
            kind, item_id=part.id, output_index=self._index, content_index=0, **fields
        )

    def _event(self, kind: str, /, **fields: object) -> str:
        name = f"response.{kind}"
        return event({"type": name, "sequence_number": next(self._numbers), **fields}, name)


def _items(seen: Transcript, part: TranscriptPart, include: list[str]) -> list[Json]:
    made = (c for c in part.calls if not c.is_clients and c.step.status not in Step.ASKING)
    return [_message(seen, part)] if part.text else [_trace(c, seen.run, include) for c in made]


def _questions(seen: Transcript) -> list[Json]:
    return [_function(call, call.question) for call in seen.asking]


def _function(call: TranscriptCall, function: Json) -> Json:
    ids = {"id": call.id.replace("call_", "fc_"), "call_id": call.id}
    return {"type": "function_call", "status": "completed", **ids, **function}


def _message(seen: Transcript, part: TranscriptPart) -> Json:
    notes = []
    for note in part.notes:
        target, span = note.target, {"start_index": note.start, "end_index": note.end}
        if isinstance(target, Attachment):
            file = {
                "file_id": target.pk,
                "filename": target.name,
                "container_id": seen.run.conversation_id,
            }
            notes.append({"type": "container_file_citation", **file, **span})
        elif target.document_id:
            file = {"file_id": target.document_id, "filename": target.name}
            notes.append({"type": "file_citation", "index": note.start, **file})
        else:
            notes.append({"type": "url_citation", "url": target.url, "title": target.name, **span})
    status = "incomplete" if part.cut_off else "completed"
    return {
        "type": "message",
        "id": part.id,
        "role": "assistant",
        "status": status if part.done else "in_progress",
        "content": [{"type": "output_text", "text": part.text, "annotations": notes}],
    }


def _trace(call: TranscriptCall, run: Run, include: list[str]) -> Json:
    step, arguments = call.step, call.step.arguments or {}
    status = "completed" if step.status == Step.Status.DONE else "failed"
    item: Json = {"id": step.pk, "status": "in_progress" if step.status in Step.OPEN else status}
    query = str(arguments.get("query", ""))
    if call.built_in == "search_knowledge":
        found = [
            {"file_id": s.document_id, "filename": s.name, "score": s.score, "text": s.text}
            for s in call.found
        ]
        results = found if "file_search_call.results" in include else None
        return item | {"type": "file_search_call", "queries": [query], "results": results}
    if call.built_in == "web_search":
        return item | {"type": "web_search_call", "action": {"type": "search", "query": query}}
    if call.built_in == "run_python":
        images = [
            {"type": "image", "url": f"/v1/files/{f.pk}/content"}
            for f in step.file_list
            if f.picture
        ]
        return item | {
            "type": "code_interpreter_call",
            "container_id": run.conversation_id,
            "code": str(arguments.get("code", "")),
            "outputs": [{"type": "logs", "logs": call.output or ""}, *images],
        }
    about = {"name": step.name, "arguments": call.arguments, "output": call.output}
    return item | about | {"type": "mcp_call", "server_label": "gptsmith"}
