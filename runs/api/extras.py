"""The shapes of what the API stores in the `extra` field of GPTs, conversations, messages and runs.

Most of it is what a request sent, kept in order to be given back. Each function returns the row's
own dict, so a change to it is stored when the row is saved.
"""

from typing import TypedDict, cast

from builder.gpts.models import GPT
from runs.api.schemas import Json
from runs.engine.models import Conversation, Message, Run


class CodeResources(TypedDict):
    file_ids: list[str]


class SearchResources(TypedDict):
    vector_store_ids: list[str]


class ToolResources(TypedDict, total=False):
    """The `tool_resources` of an assistant or a thread."""

    code_interpreter: CodeResources
    file_search: SearchResources


class AssistantExtra(TypedDict, total=False):
    """`GPT.extra`. It is empty until the GPT is made or changed through the API."""

    metadata: dict[str, str]
    # It has vector stores only while they do not answer. See `assistant_stores`.
    resources: ToolResources
    # The file_search tool as it was sent.
    search: Json | None


class ConversationExtra(TypedDict, total=False):
    """`Conversation.extra`. A thread has two keys, a conversation the first, a chain neither."""

    metadata: dict[str, str]
    tool_resources: ToolResources
    # The digest of the `safety_identifier` that a conversation was made with, if any.
    end_user: str


class CallReasoning(TypedDict):
    """What a model wants back with a call that it made. The client is never shown it."""

    model: str
    # The `extra` of the model's response, and that of the call.
    message: Json
    call: Json


class MessageExtra(TypedDict, total=False):
    """`Message.extra`, for a message that a client sent."""

    # A call has both of these, and a result has the id. The engine reads them too.
    call_id: str
    name: str
    reasoning: CallReasoning
    # A Responses item has its role as it was sent, such as "developer", and its file parts.
    role: str
    files: list[Json]
    # A thread's message has those of these fields that were sent.
    metadata: dict[str, str]
    attachments: list[Json]
    content: list[Json]


class RunExtra(TypedDict):
    """`Run.extra`, for a run of a thread: fields of its run object. Other API runs have none."""

    assistant_id: str
    metadata: dict[str, str]
    parallel_tool_calls: bool
    tool_choice: str | Json
    truncation_strategy: Json
    tools: list[Json]
    temperature: float | None
    top_p: float | None
    response_format: str | Json


def of_gpt(gpt: GPT) -> AssistantExtra:
    return cast(AssistantExtra, gpt.extra)


def of_conversation(conversation: Conversation) -> ConversationExtra:
    return cast(ConversationExtra, conversation.extra)


def of_message(message: Message) -> MessageExtra:
    return cast(MessageExtra, message.extra)


def of_run(run: Run) -> RunExtra:
    return cast(RunExtra, run.extra)


def of_answer(answer: Message) -> dict[str, dict[str, str]]:
    """A run's answer is shown as several messages, so it keeps their metadata by their ids."""
    return cast(dict[str, dict[str, str]], answer.extra)
