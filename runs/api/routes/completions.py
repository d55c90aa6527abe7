"""Chat Completions and Models. A call is deleted within seconds of its answer."""

import time
from functools import partial
from typing import Annotated, Literal

from django.db import transaction
from django.http import HttpResponseBase
from ninja import Router
from pydantic import BaseModel, Field

from builder.gpts.models import GPT
from builder.lib.ids import new_id
from builder.providers.model_settings import ModelSettings
from runs.api import inputs, items, run_control, tasks, tools
from runs.api.auth import ApiCaller, ApiRequest
from runs.api.errors import ApiError
from runs.api.inputs import IncomingFile, IncomingMessage
from runs.api.routes.threads import ImageUrlPart, TextPart
from runs.api.schemas import Body, Count, Json, seconds, usage
from runs.api.streaming import RunFollower, SseEvents, event
from runs.api.tools import Format, FunctionTool, ToolChoice, WithIgnoredFields
from runs.api.transcript import Transcript, TranscriptCall, TranscriptPart
from runs.engine import queries
from runs.engine.models import Message, Run, Step
from runs.engine.options import RunOptions

router = Router()


class ChatFile(Body):
    file_id: str = ""
    file_data: str = ""
    filename: str = ""


class FilePart(Body):
    type: Literal["file"]
    file: ChatFile


class CalledFunction(BaseModel):
    name: str
    arguments: str


class RequestToolCall(BaseModel):
    id: str
    function: CalledFunction


ChatPart = Annotated[TextPart | ImageUrlPart | FilePart, Field(discriminator="type")]


class RequestMessage(BaseModel):
    """Clients send our own messages back, with fields that their SDK has added."""

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[ChatPart] | None = None
    name: str | None = None
    tool_calls: list[RequestToolCall] | None = None
    tool_call_id: str | None = None

    def read(self) -> list[IncomingMessage]:
        content = self.content or ""
        parts = [TextPart(type="text", text=content)] if isinstance(content, str) else content
        text = "\n\n".join(part.text for part in parts if isinstance(part, TextPart))
        role = {"developer": "system", "tool": "result"}.get(self.role, self.role)
        if self.name and role == "user":
            text = f"{self.name}: {text}"
        given = IncomingMessage(role, text, {"call_id": self.tool_call_id or ""})
        for part in parts:
            if isinstance(part, ImageUrlPart):
                given.enclosed.append(IncomingFile(url=part.image_url.url))
            elif isinstance(part, FilePart):
                given.enclosed.append(
                    items.InputFile(type="input_file", **part.file.given()).enclosed
                )
        calls = [
            IncomingMessage(
                Message.Role.CALL, c.function.arguments, {"call_id": c.id, "name": c.function.name}
            )
            for c in self.tool_calls or []
        ]
        return [given, *calls] if text or not calls else calls


class StreamOptions(Body):
    include_usage: bool = False
    include_obfuscation: Literal[False] = False


class NewCompletion(WithIgnoredFields, ModelSettings):
    model: str
    messages: list[RequestMessage] = Field(min_length=1, max_length=inputs.MAX_MESSAGES)
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    response_format: Format = "auto"  # type: ignore[assignment]
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    tool_choice: ToolChoice = "auto"
    tools: list[FunctionTool] = Field([], max_length=128)
    n: Literal[1] = 1
    logprobs: Literal[False] = False
    modalities: list[Literal["text"]] = []
    store: Literal[False] = False


@router.get("/models")
def list_models(request: ApiRequest) -> Json:
    return {"object": "list", "data": list(map(_model, request.auth.gpts.order_by("created_at")))}


@router.get("/models/{model}")
def get_model(request: ApiRequest, model: str) -> Json:
    return _model(request.auth.model(model))


@router.post("/chat/completions")
def create_completion(request: ApiRequest, body: NewCompletion) -> Json | HttpResponseBase:
    follower, first = begin(request.auth, body)
    head = {"id": new_id("chatcmpl-"), "created": int(time.time()), "model": body.model}
    if body.stream:
        return follower.stream(Chunks(head, body.stream_options.include_usage), first)
    seen = follower.wait(first)
    calls = calls_of(seen)
    content = text_of(seen) or (None if calls else "")
    message: Json = {"role": "assistant", "content": content, "refusal": None}
    message |= {"tool_calls": calls} if calls else {}
    choice = {"index": 0, "message": message, "finish_reason": _finish(seen), "logprobs": None}
    return head | {
        "object": "chat.completion",
        "choices": [choice],
        "usage": usage(*seen.tokens),
        "sources": sources_of(seen),
    }


def begin(caller: ApiCaller, body: NewCompletion) -> tuple[RunFollower, Transcript]:
    caller, gpt = caller.naming(body.end_user), caller.model(body.model)
    run_control.admit(caller)
    spec = run_control.spec_of(gpt)
    run_control.add_functions(spec, [tool.function for tool in body.tools])
    tools.tune(spec, body.given())
    given = [new for message in body.messages for new in message.read()]
    terms = RunOptions(
        max_completion_tokens=body.max_completion_tokens or body.max_tokens,
        tool_choice=tools.forced(spec, body.tool_choice, any(new.enclosed for new in given)),
        streamed=body.stream,
    )
    with inputs.staged(caller, given), transaction.atomic():
        run = run_control.waiting_for(caller, gpt, given)
        if run and not run.responses.exists():
            run_control.resume(caller, run, gpt, given, spec, terms, "messages")
        else:
            conversation = run_control.conversation_for(caller, "chain_", stored=False)
            inputs.append(conversation, None, given)
            run_control.check_history(conversation, spec, "messages")
            run = run_control.start(caller, conversation, gpt, spec, terms, {})
        first = Transcript(run, caller.whole, terms.since)
    follower = RunFollower(caller, run, terms.since)
    follower.finally_ = partial(_leave, run)
    return follower, first


def calls_of(seen: Transcript) -> list[Json]:
    """Those for the client to make. Raises Refused if the run failed, or waits for a person."""
    if (error := seen.error) and not _met_stop_at_once(seen):
        if seen.run.error_code == Run.ErrorCode.PROMPT_TOO_LONG:
            raise ApiError(error["message"], "messages", code="context_length_exceeded")
        is_limit = error["code"] == "rate_limit_exceeded"
        raise ApiError(
            error["message"], None, *((429, "insufficient_quota") if is_limit else (500,))
        )
    if why := seen.cannot_wait:
        advice = "This API cannot pause for that. Use Responses or Assistants."
        raise ApiError(f"{why} {advice}", code="approval_required")
    return [{"id": c.id, "type": "function", "function": c.question} for c in seen.asking]


def text_of(seen: Transcript) -> str:
    return "\n\n".join(part.text for part in seen.said)


def sources_of(seen: Transcript) -> list[Json]:
    return [
        {"number": s.number, "name": s.name, "page": s.page, "url": s.url or None}
        for s in sorted(seen.run.cited_list, key=lambda source: source.number or 0)
    ]


class Chunks:
    """`following.Writer`."""

    def __init__(self, head: Json, with_usage: bool) -> None:
        self._head = head | {"object": "chat.completion.chunk"}
        self._with_usage, self._has_spoken = with_usage, False

    def begin(self, seen: Transcript) -> SseEvents:
        yield self._chunk({"role": "assistant", "content": ""})

    def open(self, seen: Transcript, part: TranscriptPart) -> SseEvents:
        if self._has_spoken and not part.calls:
            yield self._chunk({"content": "\n\n"})

    def text(self, part: TranscriptPart, piece: str) -> SseEvents:
        self._has_spoken = True
        yield self._chunk({"content": piece})

    def call(self, part: TranscriptPart, call: TranscriptCall) -> SseEvents:
        return []

    def close(self, seen: Transcript, part: TranscriptPart) -> SseEvents:
        return []

    def end(self, seen: Transcript) -> SseEvents:
        try:
            calls = calls_of(seen)
        except ApiError as error:
            yield from self.fail(error)
            return
        for index, call in enumerate(calls):
            yield self._chunk({"tool_calls": [{"index": index, **call}]})
        yield self._chunk({}, _finish(seen), sources=sources_of(seen))
        if self._with_usage:
            yield event(self._head | {"choices": [], "usage": usage(*seen.tokens)})
        yield event("[DONE]")

    def fail(self, error: ApiError) -> SseEvents:
        yield event({"error": error.body})

    def _chunk(self, delta: Json, finish: str | None = None, **more: object) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return event(self._head | {"choices": [choice], **more})


def _leave(run: Run) -> None:
    """One that waits only for the client's functions stays, so that its work is not done twice."""
    if not (now := queries.load_run(run.pk)):
        return
    if now.status not in Run.OPEN:
        # The sweep deletes many at once for the price of one.
        queries.update_conversation(run.conversation_id, updated_at=tasks.LONG_AGO)
        return
    waits = set(run.steps.filter(status__in=Step.ASKING).values_list("status", flat=True))
    if waits != {Step.Status.ASKED}:
        run_control.forget(run, wipe=False)


def _met_stop_at_once(seen: Transcript) -> bool:
    """With a `stop` sequence, an empty answer is no failure."""
    has_stop = seen.spec and seen.spec.tuning.stop
    if not (seen.steps and has_stop and seen.run.status == Run.Status.FAILED):
        return False
    last = seen.steps[-1]
    return last.speaks and last.status == Step.Status.DONE and not last.response.calls


def _finish(seen: Transcript) -> str:
    cut = "length" if seen.incomplete.startswith("max_") else seen.incomplete
    return cut or ("tool_calls" if seen.asking else "stop")


def _model(gpt: GPT) -> Json:
    name = gpt.published.frozen["name"] if gpt.published else ""
    return {
        "id": gpt.pk,
        "object": "model",
        "created": seconds(gpt.created_at),
        "owned_by": "gptsmith",
        "name": name or gpt.pk,
    }
