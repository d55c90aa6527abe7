"""A thread is a conversation."""

from collections import defaultdict
from typing import Annotated, Literal

from django.db import transaction
from ninja import Query, Router
from pydantic import Field

from runs.api import inputs, run_control, transcript
from runs.api.assistant_objects import given_message, said_message
from runs.api.auth import ApiCaller, ApiRequest
from runs.api.inputs import IncomingFile, IncomingMessage
from runs.api.resources import Resources
from runs.api.schemas import Body, Json, Paging, WithMetadata, deleted, one_of, seconds
from runs.api.transcript import Transcript
from runs.engine import commands, queries
from runs.engine.models import Conversation, Message, Run, Step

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


class AttachmentTool(Body):
    type: Literal["file_search", "code_interpreter"]


class MessageAttachment(Body):
    file_id: str = Field(min_length=1)
    tools: list[AttachmentTool] = []


ContentPart = Annotated[TextPart | ImageFilePart | ImageUrlPart, Field(discriminator="type")]


class NewMessage(WithMetadata):
    role: Literal["user", "assistant"]
    content: Annotated[str, Field(min_length=1)] | Annotated[list[ContentPart], Field(min_length=1)]
    attachments: list[MessageAttachment] = []

    def read(self) -> IncomingMessage:
        content = self.content
        parts = [TextPart(type="text", text=content)] if isinstance(content, str) else content
        text = "\n\n".join(part.text for part in parts if isinstance(part, TextPart))
        given = IncomingMessage(self.role, text, self.given("metadata", "attachments"))
        if not isinstance(content, str):
            given.extra["content"] = [
                {"type": "text", "text": {"value": part.text, "annotations": []}}
                if isinstance(part, TextPart)
                else part.model_dump()
                for part in parts
            ]
        for part in parts:
            if isinstance(part, ImageFilePart):
                given.enclosed.append(IncomingFile(part.image_file.file_id))
            elif isinstance(part, ImageUrlPart):
                given.enclosed.append(IncomingFile(url=part.image_url.url))
        for file in self.attachments:
            searched = any(use.type == "file_search" for use in file.tools)
            given.enclosed.append(IncomingFile(file.file_id, is_picture=False, searched=searched))
        return given


Messages = Annotated[list[NewMessage], Field(max_length=inputs.MAX_MESSAGES)]


class ThreadChange(WithMetadata):
    tool_resources: Resources = Resources()


class NewThread(ThreadChange):
    messages: Messages = []

    def make(self, caller: ApiCaller, given: list[IncomingMessage]) -> Conversation:
        extra = {"metadata": self.metadata, "tool_resources": self.tool_resources.over({}, caller)}
        thread = run_control.conversation_for(caller, "thread_", extra)
        inputs.append(thread, None, given)
        return thread


@router.post("/threads")
def create_thread(request: ApiRequest, body: NewThread = NewThread()) -> Json:  # noqa: B008
    given = [message.read() for message in body.messages]
    with inputs.staged(request.auth, given), transaction.atomic():
        return thread_object(body.make(request.auth, given))


@router.get("/threads/{thread_id}")
def get_thread(request: ApiRequest, thread_id: str) -> Json:
    return thread_object(request.auth.thread(thread_id))


@router.post("/threads/{thread_id}")
@transaction.atomic
def update_thread(request: ApiRequest, thread_id: str, body: ThreadChange) -> Json:
    thread = request.auth.thread(thread_id)
    resources = body.tool_resources.over(thread.extra["tool_resources"], request.auth)
    thread.extra |= body.given("metadata") | {"tool_resources": resources}
    thread.save(update_fields=["extra"])
    return thread_object(thread)


@router.delete("/threads/{thread_id}")
def delete_thread(request: ApiRequest, thread_id: str) -> Json:
    commands.delete_conversation(request.auth.thread(thread_id))
    return deleted(thread_id, "thread.deleted")


@router.post("/threads/{thread_id}/messages")
def create_message(request: ApiRequest, thread_id: str, body: NewMessage) -> Json:
    thread = request.auth.thread(thread_id)
    with inputs.staged(request.auth, given := [body.read()]), transaction.atomic():
        run_control.hold(thread)
        return given_message(inputs.append(thread, thread.leaf_id, given)[0])


@router.get("/threads/{thread_id}/messages")
def list_messages(
    request: ApiRequest, thread_id: str, paging: Query[Paging], run_id: str = ""
) -> Json:
    thread = request.auth.thread(thread_id)
    page = paging.of_list([m for m in _index(thread) if not run_id or m["run_id"] == run_id])
    return page | {"data": _messages(request.auth, thread, page["data"])}


@router.get("/threads/{thread_id}/messages/{message_id}")
def get_message(request: ApiRequest, thread_id: str, message_id: str) -> Json:
    thread = request.auth.thread(thread_id)
    entry = one_of(_index(thread), message_id, "message")
    return one_of(_messages(request.auth, thread, [entry]), message_id, "message")


@router.post("/threads/{thread_id}/messages/{message_id}")
@transaction.atomic
def update_message(
    request: ApiRequest, thread_id: str, message_id: str, body: WithMetadata
) -> Json:
    shown = get_message(request, thread_id, message_id) | body.given("metadata")
    run = shown["run_id"]
    row = Message.objects.get(run=run) if run else Message.objects.get(pk=message_id)
    row.extra[message_id if run else "metadata"] = shown["metadata"]
    row.save(update_fields=["extra"])
    return shown


@router.delete("/threads/{thread_id}/messages/{message_id}")
@transaction.atomic
def delete_message(request: ApiRequest, thread_id: str, message_id: str) -> Json:
    run_control.hold(request.auth.thread(thread_id))
    if run := get_message(request, thread_id, message_id)["run_id"]:
        transcript.delete_text(Run.objects.get(pk=run), message_id)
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


def _index(thread: Conversation) -> list[Json]:
    """Each message's id, row and run, oldest first. It is cheap, as it builds no transcript."""
    said = defaultdict[str, list[str]](list)
    steps = Step.objects.filter(run__conversation=thread, speaks=True)
    for run, pk, output in steps.values_list("run", "pk", "output"):
        said[run] += [pk.replace("step_", "msg_")] if output and output["text"] else []
    rows = {pk: rest for pk, *rest in thread.messages.values_list("pk", "parent", "run")}
    blank = set(thread.messages.filter(text="").values_list("pk", flat=True))
    found: list[Json] = []
    at = thread.leaf_id
    while at in rows:
        parent, run = rows[at]
        ids = said.get(run, [] if run and at in blank else [at])
        found += [{"id": pk, "row": at, "run_id": run} for pk in reversed(ids)]
        at = parent
    return found[::-1]


def _messages(caller: ApiCaller, thread: Conversation, entries: list[Json]) -> list[Json]:
    rows = thread.messages.filter(pk__in=[entry["row"] for entry in entries]).select_related("run")
    found = []
    queries.load_steps([message.run for message in rows if message.run_or_none])
    for message in rows:
        if message.run_or_none:
            message.run.conversation = thread
            seen = Transcript(message.run, caller.whole)
            found += [said_message(seen, part) for part in seen.said]
        else:
            found.append(given_message(message))
    by_id = {message["id"]: message for message in found}
    return [by_id[entry["id"]] for entry in entries if entry["id"] in by_id]
