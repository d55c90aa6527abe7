"""Turns the result of an MCP tool into text and pictures, leaving nothing out unsaid."""

import base64
import json
from contextlib import suppress
from typing import Any

from builder.functions.action import ActionResult, ReturnedPicture
from builder.functions.http import CUT_NOTICE
from builder.lib import outbound
from builder.lib.credential import Credential
from builder.lib.ids import new_id
from builder.lib.text import storable

PICTURE_SUFFIXES = {
    "image/png": "png",
    "image/jpeg": "jpg",
    "image/jpg": "jpg",
    "image/webp": "webp",
    "image/gif": "gif",
}
MAX_PICTURES = 20
# A shorter value is cheaper to repeat than to refer to.
MIN_REPEAT_LENGTH = 200
REPEATED = "[as above]"


def as_action_result(result: Any, credential: Credential) -> ActionResult:
    """What the model is told of the SDK's `CallToolResult`."""
    pictures: list[ReturnedPicture] = []
    parts = [_block_text(block, pictures) for block in result.content]
    texts = [block.text for block in result.content if block.type == "text"]
    structured = result.structured_content
    if structured is not None and not _repeats(structured, texts):
        given = {_payload(block) for block in result.content}
        long_ones = {payload for payload in given if len(payload) >= MIN_REPEAT_LENGTH}
        parts.append(json.dumps(_without_repeats(structured, long_ones), ensure_ascii=False))
    text = credential.redact(storable("\n".join(filter(None, parts))))
    if len(text) > outbound.MAX_BYTES:
        text = text[: outbound.MAX_BYTES] + CUT_NOTICE
    return ActionResult(
        text or "The tool returned nothing.", failed=result.is_error, pictures=pictures
    )


def _block_text(block: Any, pictures: list[ReturnedPicture]) -> str:
    """The text of one block of content. A picture is added to `pictures`, and named."""
    match block.type:
        case "text":
            return str(block.text)
        case "image" | "audio":
            return _data_text(block.data, block.mime_type, "", pictures)
        case "resource" if hasattr(block.resource, "text"):
            return f"[{block.resource.uri}]\n{block.resource.text}"
        case "resource":
            resource = block.resource
            return _data_text(resource.blob, resource.mime_type, str(resource.uri), pictures)
        case "resource_link":
            link = f"{block.name}: {block.uri}"
            return f"{link} ({block.description})" if block.description else link
    return f"[{block.type}, which is not text]"


def _data_text(
    encoded: str, declared: str | None, uri: str, pictures: list[ReturnedPicture]
) -> str:
    media_type = (declared or "").partition(";")[0].strip().lower()
    what = " at ".join(filter(None, [media_type or "data", uri]))
    try:
        data = base64.b64decode(encoded + "==")
    except ValueError:
        return f"[Left out, as it is not valid base64: {what}]"
    if media_type in PICTURE_SUFFIXES:
        if len(pictures) >= MAX_PICTURES:
            return f"[Left out, as only {MAX_PICTURES} pictures are kept: {what}]"
        # A file of a conversation takes the place of an earlier one with its name.
        name = f"picture-{new_id('')[:8]}.{PICTURE_SUFFIXES[media_type]}"
        pictures.append(ReturnedPicture(name, data))
        return f"[Picture: {' from '.join(filter(None, [name, uri]))}]"
    if b"\0" not in data and not media_type.startswith("audio/"):
        with suppress(UnicodeDecodeError):
            return f"[{what}]\n{data.decode()}"
    return f"[Left out, as it is not text: {len(data)} bytes of {what}]"


def _payload(block: Any) -> str:
    """The text or the base64 that a block carries, if any."""
    holder = getattr(block, "resource", block)
    for name in ("text", "data", "blob"):
        if hasattr(holder, name):
            return str(getattr(holder, name))
    return ""


def _repeats(structured: Any, texts: list[str]) -> bool:
    """Whether the text blocks already say all that the structured content does."""
    values = [_parsed(text) for text in texts]
    forms = [*texts, *values, texts, values]
    if texts and structured in forms:
        return True
    # SDKs wrap a value that is no object, and give each item of a list a block of its own.
    is_wrapped = isinstance(structured, dict) and structured.keys() in ({"result"}, {"content"})
    return bool(texts) and is_wrapped and next(iter(structured.values())) in forms


def _parsed(text: str) -> Any:
    """The JSON in a text, which may have words or a fence around an object. Else the text."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    return text


def _without_repeats(value: Any, given: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without_repeats(item, given) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_repeats(item, given) for item in value]
    if isinstance(value, str) and value in given:
        return REPEATED
    return value
