"""A thread is a conversation."""

from typing import Annotated, Literal

from django.db import transaction
from ninja import Query, Router
from pydantic import Field

from runs.api import inputs, running, transcript
from runs.api.access import Caller, Request
from runs.api.assistant_objects import given_message, said_message
from runs.api.inputs import Enclosed, Given
from runs.api.resources import Resources
from runs.api.transcript import Transcript
from runs.api.wire import Body, Json, Paging, Tagged, deleted, one_of, seconds
from runs.engine.models import Conversation, Message, Run

router = Router()


class TextPart(Body):
    type: Literal["text"]
    text: str


class ImageFile(Body):
    file_id: str = Field(min_length=1)
    detail: Literal["auto", "low", "high"] = "auto"


class ImageUrl(Body):
    url: str
    detail: Literal["auto", "low", "high"] = "auto"


class ImageFilePart(Body):
    type: Literal["image_file"]
    image_file: ImageFile


class ImageUrlPart(Body):
    type: Literal["image_url"]
    image_url: ImageUrl


class Use(Body):
    type: Literal["file_search", "code_interpreter"]


class Attached(Body):
    file_id: str = Field(min_length=1)
    tools: list[Use] = []


ContentPart = Annotated[TextPart | ImageFilePart | ImageUrlPart, Field(discriminator="type")]


class NewMessage(Tagged):
    role: Literal["user", "assistant"]
    content: Annotated[str, Field(min_length=1)] | Annotated[list[ContentPart], Field(min_length=1)]
    attachments: list[Attached] = []

    def read(self) -> Given:
        content = self.content
        parts = [TextPart(type="text", text=content)] if isinstance(content, str) else content
        text = "\n\n".join(part.text for part in parts if isinstance(part, TextPart))
        given = Given(self.role, text, self.given("metadata", "attachments"))
        if not isinstance(content, str):
            given.extra["content"] = [
                {"type": "text", "text": {"value": part.text, "annotations": []}}
                if isinstance(part, TextPart)
                else part.model_dump()
                for part in parts
            ]
        for part in parts:
            if isinstance(part, ImageFilePart):
                given.enclosed.append(Enclosed(part.image_file.file_id))
            elif isinstance(part, ImageUrlPart):
                given.enclosed.append(Enclosed(url=part.image_url.url))
        for file in self.attachments:
            searched = any(use.type == "file_search" for use in file.tools)
            given.enclosed.append(Enclosed(file.file_id, is_picture=False, searched=searched))
        return given


Messages = Annotated[list[NewMessage], Field(max_length=inputs.MOST_MESSAGES)]


class ThreadChange(Tagged):
    tool_resources: Resources = Resources()


class NewThread(ThreadChange):
    messages: Messages = []

    def make(self, caller: Caller, given: list[Given]) -> Conversation:
        extra = {"metadata": self.metadata, "tool_resources": self.tool_resources.over({}, caller)}
        thread = running.conversation_for(caller, "thread_", extra)
        inputs.append(thread, None, given)
        return thread


@router.post("/threads")
def create_thread(request: Request, body: NewThread = NewThread()) -> Json:  # noqa: B008
    given = [message.read() for message in body.messages]
    with inputs.staged(request.auth, given), transaction.atomic():
        return thread_object(body.make(request.auth, given))


@router.get("/threads/{thread_id}")
def get_thread(request: Request, thread_id: str) -> Json:
    return thread_object(request.auth.thread(thread_id))


@router.post("/threads/{thread_id}")
@transaction.atomic
def update_thread(request: Request, thread_id: str, body: ThreadChange) -> Json:
    thread = request.auth.thread(thread_id)
    resources = body.tool_resources.over(thread.extra["tool_resources"], request.auth)
    thread.extra |= body.given("metadata") | {"tool_resources": resources}
    thread.save(update_fields=["extra"])
    return thread_object(thread)


@router.delete("/threads/{thread_id}")
def delete_thread(request: Request, thread_id: str) -> Json:
    running.delete(request.auth.thread(thread_id))
    return deleted(thread_id, "thread.deleted")


@router.post("/threads/{thread_id}/messages")
def create_message(request: Request, thread_id: str, body: NewMessage) -> Json:
    thread = request.auth.thread(thread_id)
    with inputs.staged(request.auth, given := [body.read()]), transaction.atomic():
        running.hold(thread)
        return given_message(inputs.append(thread, thread.leaf_id, given)[0])


@router.get("/threads/{thread_id}/messages")
def list_messages(
    request: Request, thread_id: str, paging: Query[Paging], run_id: str = ""
) -> Json:
    every = _messages(request.auth, request.auth.thread(thread_id))
    return paging.of_list([m for m in every if not run_id or m["run_id"] == run_id])


@router.get("/threads/{thread_id}/messages/{message_id}")
def get_message(request: Request, thread_id: str, message_id: str) -> Json:
    return one_of(_messages(request.auth, request.auth.thread(thread_id)), message_id, "message")


@router.post("/threads/{thread_id}/messages/{message_id}")
@transaction.atomic
def update_message(request: Request, thread_id: str, message_id: str, body: Tagged) -> Json:
    shown = get_message(request, thread_id, message_id) | body.given("metadata")
    run = shown["run_id"]
    row = Message.objects.get(run=run) if run else Message.objects.get(pk=message_id)
    row.extra[message_id if run else "metadata"] = shown["metadata"]
    row.save(update_fields=["extra"])
    return shown


@router.delete("/threads/{thread_id}/messages/{message_id}")
@transaction.atomic
def delete_message(request: Request, thread_id: str, message_id: str) -> Json:
    running.hold(request.auth.thread(thread_id))
    if run := get_message(request, thread_id, message_id)["run_id"]:
        transcript.unsay(Run.objects.get(pk=run), message_id)
    else:
        inputs.remove(Message.objects.get(pk=message_id))
    return deleted(message_id, "thread.message.deleted")


def thread_object(thread: Conversation) -> Json:
    return {
        "id": thread.pk,
        "object": "thread",
        "created_at": seconds(thread.created_at),
        **thread.extra,
    }


def _messages(caller: Caller, thread: Conversation) -> list[Json]:
    found = []
    for message in thread.branch(thread.leaf_id):
        if message.has_run:
            seen = Transcript(message.run, caller.whole)
            found += [said_message(seen, part) for part in seen.said]
        else:
            found.append(given_message(message))
    return found
