"""Turns a branch of a conversation, with the steps of its runs, into a prompt's messages."""

from dataclasses import dataclass
from itertools import zip_longest

from builder.flows.defaults import ASK_USER
from builder.gpts.spec import Spec
from builder.providers.types import ChatMessage, ModelResponse, ToolCall
from runs.engine import attachments
from runs.engine.models import Attachment, Message, Run, Step
from runs.engine.prompt import tool_results

MUST_ANSWER = "No more tools can be called. Answer now, from what you have."
# Older pictures are only named.
MAX_PICTURES = 20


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


def exchanges(branch: list[Message], model_label: str) -> list[Exchange]:
    """The exchanges of a branch: at least one. Through the API, the first may have no question."""
    pictures = [file for message in branch for file in message.file_list if file.picture]
    shown_pictures = pictures[-MAX_PICTURES:]
    branch = [message for message in branch if message.role != Message.Role.SYSTEM]
    leading = Exchange("", [])
    asked = []
    current = leading
    for message, following in zip_longest(branch, branch[1:]):
        if message.role == Message.Role.USER:
            current = Exchange(message.pk, [_question(message, shown_pictures)])
            asked.append(current)
        elif message.role == Message.Role.ASSISTANT:
            current.messages += _answer(message, following, model_label)
        elif message.role == Message.Role.CALL:
            _add_call(current.messages, message)
        elif message.role == Message.Role.RESULT:
            call = ToolCall(id=message.extra["call_id"])
            current.messages.append(call.result_message(message.text))
    if leading.messages or not asked:
        return [leading, *asked]
    return asked


def _question(message: Message, shown_pictures: list[Attachment]) -> ChatMessage:
    text = message.text
    if message.file_list:
        text += f"\n\n[Attached: {', '.join(file.name for file in message.file_list)}]"
    question: ChatMessage = {"role": "user", "content": text.strip()}
    urls = [attachments.as_data_url(file) for file in message.file_list if file in shown_pictures]
    if any(urls):
        question["pictures"] = [url for url in urls if url]
    return question


def _answer(message: Message, following: Message | None, model_label: str) -> list[ChatMessage]:
    messages = []
    if message.run_or_none:
        messages = _scratchpad(message.run_or_none, model_label)
    # Some models refuse an empty message, and others two of the user's in a row.
    if message.text or (following and following.role == Message.Role.USER):
        messages.append({"role": "assistant", "content": message.text or "(no answer)"})
    return messages


def _add_call(messages: list[ChatMessage], message: Message) -> None:
    """Adds a call that an API client gave to the assistant's message before it, or to a new one."""
    if not messages or messages[-1]["role"] != "assistant":
        messages.append({"role": "assistant", "content": None})
    call = ToolCall(id=message.extra["call_id"], name=message.extra["name"], arguments=message.text)
    messages[-1].setdefault("tool_calls", []).append(call.as_chat_call())


def _scratchpad(run: Run, model_label: str) -> list[ChatMessage]:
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
            if step.name != model_label:
                _drop_reasoning(response)
            messages.append(response.as_message())
            for number, call in enumerate(response.calls):
                result = _result_text(steps.get(f"{step.place}/{number}"))
                messages.append(call.result_message(result))
    return messages


def _drop_reasoning(response: ModelResponse) -> None:
    """Removes one server's reasoning fields, which another would refuse."""
    response.extra = {}
    response.calls = [call.model_copy(update={"extra": {}}) for call in response.calls]


def _result_text(step: Step | None) -> str:
    if not step:
        return tool_results.NOT_RUN
    return tool_results.for_model(step) or tool_results.GONE
