"""The items that Responses and Conversations take."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Discriminator, Field, Tag

from runs.api.auth import ApiCaller
from runs.api.errors import missing, unsupported
from runs.api.inputs import MAX_MESSAGES, IncomingFile, IncomingMessage
from runs.api.schemas import Body, Json
from runs.api.transcript import TranscriptCall
from runs.engine.models import Conversation, Message, Step


class InputText(Body):
    type: Literal["input_text"]
    text: str


class OutputText(BaseModel):
    type: Literal["output_text"]
    text: str


class InputImage(Body):
    type: Literal["input_image"]
    file_id: str = ""
    image_url: str = ""
    detail: Literal["auto", "low", "high", "original"] = "auto"

    @property
    def enclosed(self) -> IncomingFile:
        return IncomingFile(self.file_id, self.image_url)


class InputFile(Body):
    type: Literal["input_file"]
    file_id: str = ""
    file_url: str = ""
    file_data: str = ""
    filename: str = ""
    detail: Literal["auto"] = "auto"

    @property
    def enclosed(self) -> IncomingFile:
        url = f"data:,{self.file_data.rpartition(',')[2]}" if self.file_data else self.file_url
        name = self.filename or self.file_url.partition("?")[0].rpartition("/")[2] or "file"
        return IncomingFile(self.file_id, url, name, is_picture=False, searched=True)


ItemContent = Annotated[
    InputText | OutputText | InputImage | InputFile, Field(discriminator="type")
]


class Item(BaseModel):
    """Clients send our own items back, with fields that their SDK has added."""

    def read(self) -> list[IncomingMessage]:
        return []


class MessageItem(Item):
    type: Literal["message"] = "message"
    role: Literal["user", "assistant", "system", "developer"]
    content: str | list[ItemContent]

    def read(self) -> list[IncomingMessage]:
        role = self.role.replace("developer", Message.Role.SYSTEM)
        if isinstance(self.content, str):
            return [IncomingMessage(role, self.content, {"role": self.role})]
        text = "\n\n".join(p.text for p in self.content if isinstance(p, InputText | OutputText))
        files = [p for p in self.content if isinstance(p, InputImage | InputFile)]
        # The bytes are stored once, as the message's files.
        shown = [
            {"detail": "auto"}
            | {k: v for k, v in f.given().items() if k != "file_data" and not v.startswith("data:")}
            for f in files
        ]
        return [
            IncomingMessage(
                role, text, {"role": self.role, "files": shown}, [f.enclosed for f in files]
            )
        ]


class CallItem(Item):
    type: Literal["function_call"]
    call_id: str
    name: str
    arguments: str

    def read(self) -> list[IncomingMessage]:
        return [
            IncomingMessage(
                Message.Role.CALL, self.arguments, {"call_id": self.call_id, "name": self.name}
            )
        ]


class OutputItem(Item):
    type: Literal["function_call_output"]
    call_id: str
    output: str | list[InputText]

    def read(self) -> list[IncomingMessage]:
        output = self.output
        text = output if isinstance(output, str) else "\n\n".join(part.text for part in output)
        return [IncomingMessage(Message.Role.RESULT, text, {"call_id": self.call_id})]


class TraceItem(Item):
    """The record of something that the server did for an earlier answer."""

    type: Literal[
        "reasoning", "file_search_call", "web_search_call", "code_interpreter_call", "mcp_call"
    ]


class ItemReference(Item):
    type: Literal["item_reference"]
    id: str

    def find(self, caller: ApiCaller) -> list[IncomingMessage]:
        stored = caller.conversations.filter(kind=Conversation.Kind.API)
        if message := Message.objects.filter(pk=self.id, conversation__in=stored).first():
            if message.files.exists():
                raise unsupported("item_reference", "Its files stay with its own conversation.")
            is_call = message.role in (Message.Role.CALL, Message.Role.RESULT)
            extra = message.extra if is_call else {"role": message.role}
            return [IncomingMessage(message.role, message.text, extra)]
        kind, _, stem = self.id.partition("_")
        steps = Step.objects.filter(pk=f"step_{stem}", run__conversation__in=stored)
        if step := steps.first():
            call = TranscriptCall(step, False)
            if kind == "msg" and step.speaks:
                return MessageItem(role="assistant", content=step.response.text).read()
            if kind == "fc" and step.kind == Step.Kind.TOOL:
                asked = {"name": step.name, "arguments": call.arguments}
                asked = call.question if step.status in Step.ASKING else asked
                return CallItem(type="function_call", call_id=call.id, **asked).read()
            if kind == "step":
                return []
        raise missing("item", self.id, "input")


def _kind(item: Any) -> str:
    kind = str(item.get("type") or "message") if isinstance(item, dict) else "message"
    own = ("message", "function_call", "function_call_output", "item_reference")
    return kind if kind in own else "trace"


Items = Annotated[
    list[
        Annotated[
            Annotated[MessageItem, Tag("message")]
            | Annotated[CallItem, Tag("function_call")]
            | Annotated[OutputItem, Tag("function_call_output")]
            | Annotated[ItemReference, Tag("item_reference")]
            | Annotated[TraceItem, Tag("trace")],
            Discriminator(_kind),
        ]
    ],
    Field(max_length=MAX_MESSAGES),
]


def read(caller: ApiCaller, items: Items) -> list[IncomingMessage]:
    each = (item.find(caller) if isinstance(item, ItemReference) else item.read() for item in items)
    return [given for some in each for given in some]


def shown(message: Message) -> Json:
    item, extra = {"id": message.pk, "status": "completed"}, dict(message.extra)
    if message.role == Message.Role.CALL:
        return item | extra | {"type": "function_call", "arguments": message.text}
    if message.role == Message.Role.RESULT:
        return item | extra | {"type": "function_call_output", "output": message.text}
    text: Json = {"type": "input_text", "text": message.text}
    if message.role == Message.Role.ASSISTANT:
        text |= {"type": "output_text", "annotations": []}
    return item | {
        "type": "message",
        "role": extra["role"],
        "content": [text, *_files(message)],
    }


def _files(message: Message) -> list[Json]:
    """One that came as bytes has the id of our copy, so that the item can be sent again."""
    copies, found = message.files.filter(upload=None).iterator(), []
    for part in message.extra.get("files", []):
        copy = None if part.get("file_id") else next(copies, None)
        is_named = part.get("image_url") or part.get("file_url")
        found.append(part | {"file_id": copy.pk} if copy and not is_named else part)
    return found
