"""Chat completions and models, as OpenAI's API shows them."""

import time

from builder.gpts.models import GPT
from builder.lib.ids import new_id
from runs.api.errors import ApiError, over_quota
from runs.api.objects.threads import pending_call_objects
from runs.api.schemas import Json, unix_time, usage_object
from runs.api.transcript import Transcript
from runs.engine.models import Run, Source


def model_object(gpt: GPT) -> Json:
    name = gpt.published.frozen["name"] if gpt.published else ""
    return {
        "id": gpt.pk,
        "object": "model",
        "created": unix_time(gpt.created_at),
        "owned_by": "gptsmith",
        "name": name or gpt.pk,
    }


def new_header(model: str) -> Json:
    """The fields that a completion, and each of its chunks, begins with."""
    return {"id": new_id("chatcmpl-"), "created": int(time.time()), "model": model}


def completion_object(header: Json, transcript: Transcript) -> Json:
    check_succeeded(transcript)
    text = answer_text(transcript)
    message: Json = {"role": "assistant", "content": text, "refusal": None}
    if transcript.pending_calls:
        message["content"] = text or None
        message["tool_calls"] = pending_call_objects(transcript)
    choice = {
        "index": 0,
        "message": message,
        "finish_reason": finish_reason(transcript),
        "logprobs": None,
    }
    return header | {
        "object": "chat.completion",
        "choices": [choice],
        "usage": usage_object(transcript.tokens),
        "sources": source_objects(transcript),
    }


def check_succeeded(transcript: Transcript) -> None:
    """Raises ApiError if the run failed or waits for a person, which a completion cannot say."""
    run = transcript.run
    error = transcript.error
    if error:
        check_prompt_fitted(transcript, "messages")
        if run.status == Run.Status.LIMITED:
            raise over_quota(error["message"])
        raise ApiError(error["message"], status=500)
    problem = transcript.approval_problem
    if problem:
        advice = "This API cannot pause for that. Use Responses or Assistants."
        raise ApiError(f"{problem} {advice}", code="approval_required")


def check_prompt_fitted(transcript: Transcript, param: str) -> None:
    error = transcript.error
    if error and transcript.run.error_code == Run.ErrorCode.PROMPT_TOO_LONG:
        raise ApiError(error["message"], param, code="context_length_exceeded")


def answer_text(transcript: Transcript) -> str:
    return "\n\n".join(part.text for part in transcript.parts if part.text)


def cited_sources(transcript: Transcript) -> list[Source]:
    return sorted(transcript.run.cited_list, key=lambda source: source.number or 0)


def source_objects(transcript: Transcript) -> list[Json]:
    return [
        {
            "number": source.number,
            "name": source.name,
            "page": source.page,
            "url": source.url or None,
        }
        for source in cited_sources(transcript)
    ]


def finish_reason(transcript: Transcript) -> str:
    if transcript.ran_out_of_tokens:
        return "length"
    if transcript.incomplete_reason:
        return transcript.incomplete_reason
    if transcript.pending_calls:
        return "tool_calls"
    return "stop"
