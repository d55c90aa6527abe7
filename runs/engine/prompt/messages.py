"""Turns a branch of a conversation, with the steps of its runs, into a prompt's messages."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from typing import cast

from builder.flows.defaults import ASK_USER
from builder.gpts.spec import Spec
from builder.providers.models import Model
from builder.providers.types import ChatMessage, ToolCall, without_pictures, without_reasoning
from runs.engine import attachments
from runs.engine.models import Attachment, Message, Run, SourcePicture, Step
from runs.engine.prompt import tool_results
from runs.engine.prompt.tool_results import Picture

MUST_ANSWER = "No more tools can be called. Answer now, from what you have."
# Older pictures are only named.
MAX_PICTURES = 20
# DeepSeek and Anthropic want these back with an answer too, and not only with a call.
ANSWER_REASONING = ("reasoning_content", "content_blocks", "phase")


@dataclass
class Exchange:
    """A user's message and all that answered it.

    It is kept or dropped whole, so that no call is ever parted from its result.
    """

    # The id of the user's message.
    id: str
    messages: list[ChatMessage]

    def question(self) -> ChatMessage:
        for message in self.messages:
            if message["role"] == "user":
                return message
        return {"role": "user", "content": ""}


def system_message(run: Run, spec: Spec, notes: list[str], must_answer: bool) -> ChatMessage:
    parts = [spec.instructions, f"Today is {run.created_at:%A, %Y-%m-%d} (UTC).", *notes]
    if must_answer:
        parts.append(MUST_ANSWER)
    return {"role": "system", "content": "\n\n".join(filter(None, parts))}


def exchanges(branch: list[Message]) -> list[Exchange]:
    """The exchanges of a branch: at least one. Through the API, the first may have no question."""
    shown = [file for message in branch for file in _pictures(message)][-MAX_PICTURES:]
    branch = [message for message in branch if message.role != Message.Role.SYSTEM]
    leading = Exchange("", [])
    asked = []
    current = leading
    for message, following in zip_longest(branch, branch[1:]):
        if message.role == Message.Role.USER:
            current = Exchange(message.pk, [_question(message, shown)])
            asked.append(current)
        elif message.role == Message.Role.ASSISTANT:
            current.messages += _answer(message, following, shown)
        elif message.role == Message.Role.CALL:
            _add_call(current.messages, message)
        elif message.role == Message.Role.RESULT:
            call = ToolCall(id=message.extra["call_id"])
            urls = data_urls(file for file in message.file_list if file in shown)
            current.messages.append(call.result_message(message.text, urls))
    if leading.messages or not asked:
        return [leading, *asked]
    return asked


def for_model(exchanges: list[Exchange], model: Model) -> list[Exchange]:
    """The exchanges as one model takes them: with its own reasoning, and the newest pictures."""
    pictures_left = MAX_PICTURES if model.sees else 0
    adapted = []
    for exchange in reversed(exchanges):
        messages = []
        for message in reversed(exchange.messages):
            if message.get("model", model.label) != model.label:
                message = without_reasoning(message)
            pictures_left -= len(message.get("pictures", []))
            if pictures_left < 0:
                message = without_pictures(message)
            messages.append(message)
        adapted.append(Exchange(exchange.id, messages[::-1]))
    return adapted[::-1]


def data_urls(pictures: Iterable[Picture]) -> list[str]:
    """The pictures that can be read, as a model is sent them."""
    urls = [_data_url(picture) for picture in list(pictures)[:MAX_PICTURES]]
    return [url for url in urls if url]


def _data_url(picture: Picture) -> str:
    if isinstance(picture, Attachment):
        return attachments.as_data_url(picture)
    stored = SourcePicture.objects.filter(source=picture).first()
    return stored.data_url if stored else ""


def _pictures(message: Message) -> list[Picture]:
    """The pictures that came with a message, or that tools gave on the way to it."""
    pictures: list[Picture] = [file for file in message.file_list if file.picture]
    if message.run_or_none:
        for step in message.run_or_none.step_list:
            pictures += tool_results.pictures(step)
    return pictures


def _question(message: Message, shown: list[Picture]) -> ChatMessage:
    text = message.text
    if message.file_list:
        text += f"\n\n[Attached: {', '.join(file.name for file in message.file_list)}]"
    question: ChatMessage = {"role": "user", "content": text.strip()}
    urls = data_urls(file for file in message.file_list if file in shown)
    if urls:
        question["pictures"] = urls
    return question


def _answer(message: Message, following: Message | None, shown: list[Picture]) -> list[ChatMessage]:
    messages = []
    if message.run_or_none:
        messages = _scratchpad(message.run_or_none, shown)
    # Some models refuse an empty message, and others two of the user's in a row.
    if message.text or (following and following.role == Message.Role.USER):
        answer: ChatMessage = {"role": "assistant", "content": message.text or "(no answer)"}
        if message.text and message.run_or_none:
            _add_reasoning(answer, message.run_or_none)
        messages.append(answer)
    return messages


def _add_reasoning(answer: ChatMessage, run: Run) -> None:
    """Gives an answer the reasoning that led to it, where a model may want that back."""
    last = run.step_list[-1] if run.step_list else None
    if not (last and last.speaks and last.status == Step.Status.DONE):
        return
    extra = (last.output or {}).get("extra", {})
    kept = {name: extra[name] for name in ANSWER_REASONING if name in extra}
    if kept:
        answer.update(cast(ChatMessage, kept | {"model": last.name}))


def _add_call(messages: list[ChatMessage], message: Message) -> None:
    """Adds a call that an API client gave to the assistant's message before it, or to a new one."""
    if not messages or messages[-1]["role"] != "assistant":
        messages.append({"role": "assistant", "content": None})
    call = ToolCall(id=message.extra["call_id"], name=message.extra["name"], arguments=message.text)
    reasoning = message.extra.get("reasoning")
    if reasoning:
        call.extra = reasoning["call"]
        messages[-1].update(reasoning["message"] | {"model": reasoning["model"]})
    messages[-1].setdefault("tool_calls", []).append(call.as_chat_call())


def _scratchpad(run: Run, shown: list[Picture]) -> list[ChatMessage]:
    """The calls that an earlier run made with their results, and the questions that it asked."""
    steps = {step.place: step for step in run.step_list if not step.depth}
    messages: list[ChatMessage] = []
    for step in steps.values():
        if step.status != Step.Status.DONE:
            continue
        if step.built_in_tool == ASK_USER:
            messages.append({"role": "assistant", "content": (step.arguments or {})["question"]})
            messages.append({"role": "user", "content": step.result.text})
        elif step.kind == Step.Kind.MODEL:
            response = step.response
            if not response.calls:
                continue
            messages.append(response.as_message())
            for number, call in enumerate(response.calls):
                messages.append(_result(call, steps.get(f"{step.place}/{number}"), shown))
    return messages


def _result(call: ToolCall, step: Step | None, shown: list[Picture]) -> ChatMessage:
    if not step:
        return call.result_message(tool_results.NOT_RUN)
    urls = data_urls(file for file in tool_results.pictures(step) if file in shown)
    return call.result_message(tool_results.for_model(step) or tool_results.GONE, urls)
