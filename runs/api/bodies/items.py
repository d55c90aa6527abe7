"""The items that Responses and Conversations take."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Discriminator, Field, Tag

from runs.api.extras import MessageExtra
from runs.api.inputs import MAX_MESSAGES, IncomingFile, IncomingMessage
from runs.api.schemas import Body, Json, WithCacheHints, WithMetadata
from runs.engine.models import Message

# Any other type of item is taken for a `TraceItem`.
INPUT_TYPES = ("message", "function_call", "function_call_output", "item_reference")


class InputText(WithCacheHints):
    type: Literal["input_text"]
    text: str


class OutputText(BaseModel):
    type: Literal["output_text"]
    text: str


class RefusalPart(BaseModel):
    type: Literal["refusal"]
    refusal: str

    @property
    def text(self) -> str:
        return self.refusal


class InputImage(WithCacheHints):
    type: Literal["input_image"]
    file_id: str = ""
    image_url: str = ""
    detail: Literal["auto", "low", "high", "original"] = "auto"

    def to_file(self) -> IncomingFile:
        return IncomingFile(self.file_id, self.image_url)


class InputFile(WithCacheHints):
    type: Literal["input_file"]
    file_id: str = ""
    file_url: str = ""
    file_data: str = ""
    filename: str = ""
    detail: Literal["auto", "low", "high"] = "auto"

    def to_file(self) -> IncomingFile:
        url = self.file_url
        if self.file_data:
            # The data is base64, with or without the head of a data: URL.
            url = f"data:,{self.file_data.rpartition(',')[2]}"
        name_in_url = self.file_url.partition("?")[0].rpartition("/")[2]
        name = self.filename or name_in_url or "file"
        return IncomingFile(self.file_id, url, name, is_picture=False, is_searchable=True)


ItemContent = Annotated[
    InputText | OutputText | RefusalPart | InputImage | InputFile, Field(discriminator="type")
]


class Item(BaseModel):
    """Clients send our own items back, with fields that their SDK has added."""

    def to_messages(self) -> list[IncomingMessage]:
        return []


class MessageItem(Item):
    type: Literal["message"] = "message"
    role: Literal["user", "assistant", "system", "developer"]
    content: str | list[ItemContent]

    def to_messages(self) -> list[IncomingMessage]:
        role = self.role.replace("developer", Message.Role.SYSTEM)
        if isinstance(self.content, str):
            return [IncomingMessage(role, self.content, {"role": self.role})]
        texts = [part.text for part in self.content if not isinstance(part, InputImage | InputFile)]
        file_parts = [part for part in self.content if isinstance(part, InputImage | InputFile)]
        extra = MessageExtra(role=self.role, files=[_stored_part(part) for part in file_parts])
        return [
            IncomingMessage(
                role, "\n\n".join(texts), extra, [part.to_file() for part in file_parts]
            )
        ]


class CallItem(Item):
    type: Literal["function_call"]
    call_id: str
    name: str
    arguments: str

    def to_messages(self) -> list[IncomingMessage]:
        return [IncomingMessage.call(self.call_id, self.name, self.arguments)]


class OutputItem(Item):
    type: Literal["function_call_output"]
    call_id: str
    output: str | list[Annotated[InputText | InputImage, Field(discriminator="type")]]

    def to_messages(self) -> list[IncomingMessage]:
        if isinstance(self.output, str):
            return [IncomingMessage.result(self.call_id, self.output)]
        text = "\n\n".join(part.text for part in self.output if isinstance(part, InputText))
        pictures = [part.to_file() for part in self.output if isinstance(part, InputImage)]
        return [IncomingMessage.result(self.call_id, text, pictures)]


class TraceItem(Item):
    """The record of something that the server did for an earlier answer."""

    type: Literal[
        "reasoning", "file_search_call", "web_search_call", "code_interpreter_call", "mcp_call"
    ]


class ItemReference(Item):
    type: Literal["item_reference"] | None = None
    id: str


def _stored_part(part: InputImage | InputFile) -> Json:
    """A file's part without its bytes, which are stored once, as the message's files."""
    stored = {"detail": "auto"}
    for name, value in part.as_sent().items():
        if name != "file_data" and not value.startswith("data:"):
            stored[name] = value
    return stored


def _kind(item: Any) -> str:
    """The tag of an item's class. Pydantic quotes this function's name in its errors."""
    if not isinstance(item, dict):
        return "message"
    if not item.get("type") and "id" in item and "role" not in item:
        return "item_reference"
    item_type = str(item.get("type") or "message")
    return item_type if item_type in INPUT_TYPES else "trace"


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


class NewConversation(WithMetadata):
    items: Items = []
    safety_identifier: str | None = None


class NewItems(Body):
    items: Items
