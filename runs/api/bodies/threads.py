"""Requests that make threads and their messages."""

from typing import Annotated, Literal, cast

from pydantic import Field

from runs.api.bodies.resources import Resources
from runs.api.extras import MessageExtra
from runs.api.inputs import MAX_MESSAGES, IncomingFile, IncomingMessage
from runs.api.schemas import Body, Json, WithCacheHints, WithMetadata


class TextPart(WithCacheHints):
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


class ImageUrlPart(WithCacheHints):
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

    def to_message(self) -> IncomingMessage:
        extra = cast(MessageExtra, self.as_sent("metadata", "attachments"))
        if isinstance(self.content, str):
            text = self.content
        else:
            text = "\n\n".join(part.text for part in self.content if isinstance(part, TextPart))
            extra["content"] = [_stored_part(part) for part in self.content]
        return IncomingMessage(self.role, text, extra, self._files())

    def _files(self) -> list[IncomingFile]:
        files = []
        if not isinstance(self.content, str):
            for part in self.content:
                if isinstance(part, ImageFilePart):
                    files.append(IncomingFile(file_id=part.image_file.file_id))
                elif isinstance(part, ImageUrlPart):
                    files.append(IncomingFile(url=part.image_url.url))
        for attachment in self.attachments:
            is_searchable = any(tool.type == "file_search" for tool in attachment.tools)
            files.append(
                IncomingFile(attachment.file_id, is_picture=False, is_searchable=is_searchable)
            )
        return files


Messages = Annotated[list[NewMessage], Field(max_length=MAX_MESSAGES)]


class ThreadChange(WithMetadata):
    tool_resources: Resources = Resources()


class NewThread(ThreadChange):
    messages: Messages = []


def _stored_part(part: ContentPart) -> Json:
    """A part of a message, in the form that it is given back in."""
    if isinstance(part, TextPart):
        return {"type": "text", "text": {"value": part.text, "annotations": []}}
    return part.model_dump()
