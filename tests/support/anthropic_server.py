"""A stand-in for Anthropic's Messages API, with the rules of https://platform.claude.com/docs.

`server.will(reply(thinking("Hm"), tool_use("order", id="7")), reply(text("Shipped")))` scripts it.
"""

import base64
import json
import re
from hashlib import sha256
from io import BytesIO
from itertools import count

from PIL import Image

from tests.support.servers import Reply
from tests.support.vendors import StrictServer, require

PARAMETERS = {"model", "max_tokens", "messages", "system", "stream", "tools", "tool_choice"}
PARAMETERS |= {"thinking", "output_config", "stop_sequences", "temperature", "top_p", "top_k"}
THINKING_TYPES = ("thinking", "redacted_thinking")
USAGE = {"input_tokens": 10, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 300}
_call_numbers = count(1)


class AnthropicServer(StrictServer):
    """A new model or, after `be_old`, one that thinks within a budget."""

    path = "/v1/messages"
    api = "anthropic"

    def __init__(self):
        super().__init__()
        self.is_old = False
        self.max_tokens = 128_000
        listed = [
            {"id": "claude", "max_input_tokens": 200_000, "lifecycle": "active"},
            {"id": "claude-1", "max_input_tokens": 9000, "lifecycle": "retired"},
        ]
        self.routes["/v1/models"] = Reply({"data": listed, "has_more": False})

    def be_old(self):
        self.is_old = True
        self.max_tokens = 16_000

    def check(self, body, headers):
        require(headers.get("anthropic-version"), "anthropic-version: header is required")
        for name in set(body) - PARAMETERS:
            require(False, f"{name}: Extra inputs are not permitted")
        require(
            body["max_tokens"] <= self.max_tokens,
            f"max_tokens: {body['max_tokens']} > {self.max_tokens}, which is the maximum allowed",
        )
        require(self.is_old or "temperature" not in body, "`temperature` is deprecated.")
        require(json.dumps(body).count('"cache_control"') <= 4, "At most 4 cache_control blocks.")
        require(all(map(str.strip, body.get("stop_sequences", []))), "A stop sequence is blank.")
        for block in body.get("system", []):
            _check_block(block, many_pictures=False)
        _check_tools(body.get("tools", []))
        _check_turns(body["messages"])
        _check_format(body.get("output_config", {}).get("format", {}).get("schema"))
        self._check_thinking_settings(body, headers)
        self._check_thinking_blocks(body)

    def _check_thinking_settings(self, body, headers):
        thinking = body.get("thinking", {})
        kind = thinking.get("type")
        if "block_binding" in thinking:
            require(
                "thinking-binding-controls" in headers.get("anthropic-beta", ""),
                "thinking.block_binding: Extra inputs are not permitted",
            )
        if not self.is_old:
            require(
                kind in (None, "adaptive"),
                f'"thinking.type.{kind}" is not supported for this model. '
                'Use "thinking.type.adaptive" and "output_config.effort".',
            )
            return
        require(kind != "adaptive", "adaptive thinking is not supported on this model")
        require(
            "effort" not in body.get("output_config", {}),
            "This model does not support the effort parameter.",
        )
        if kind != "enabled":
            return
        require(1024 <= thinking["budget_tokens"] < body["max_tokens"], "budget_tokens is wrong")
        require(
            body.get("tool_choice", {}).get("type") not in ("any", "tool"),
            "Thinking may not be enabled when tool_choice forces tool use.",
        )
        for turn in _open_turn(body["messages"])[:1]:
            require(
                turn["content"][0]["type"] in THINKING_TYPES,
                "Expected `thinking` or `redacted_thinking`: a final assistant message must "
                "start with a thinking block.",
            )

    def _check_thinking_blocks(self, body):
        drops = "block_binding" in body.get("thinking", {})
        for position, turn in enumerate(body["messages"]):
            for block in turn["content"]:
                if block["type"] != "thinking":
                    continue
                fault = "Invalid `signature` in `thinking` block."
                of_text, _dot, of_prefix = block["signature"].partition(".")
                require(of_text == _digest(block["thinking"]), fault)
                require(
                    self.is_old or drops or of_prefix == _prefix_digest(body, position),
                    f"{fault} The block is bound to a different conversation.",
                )


def text(words):
    return {"type": "text", "text": words}


def thinking(words):
    return {"type": "thinking", "thinking": words}


def tool_use(name, /, **arguments):
    id = f"toolu_{next(_call_numbers)}"
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def reply(*blocks, stop=None, ends=True):
    """A streamed reply of these blocks, whose thinking is signed for the request that it gets."""
    if not stop:
        stop = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"

    def answer(request):
        prefix = _prefix_digest(request.json, len(request.json["messages"]))
        message = {"role": "assistant", "content": [], "usage": USAGE | {"output_tokens": 1}}
        sent = [{"type": "message_start", "message": message}, {"type": "ping"}]
        for index, block in enumerate(blocks):
            start, deltas = _streamed(block, prefix)
            sent.append({"type": "content_block_start", "index": index, "content_block": start})
            sent += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
            sent.append({"type": "content_block_stop", "index": index})
        usage = {"input_tokens": 10, "cache_read_input_tokens": None, "output_tokens": 40}
        sent.append({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage})
        if ends:
            sent.append({"type": "message_stop"})
        return events(*sent)

    return answer


def events(*sent):
    parts = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in sent]
    return Reply(tuple(parts), headers={"Content-Type": "text/event-stream"})


def _streamed(block, prefix):
    """A block's start, and its deltas."""

    def pieces(kind, field, whole):
        return [{"type": kind, field: whole[at : at + 3]} for at in range(0, len(whole), 3)]

    if block["type"] == "text":
        return text(""), pieces("text_delta", "text", block["text"])
    if block["type"] == "tool_use":
        arguments = json.dumps(block["input"]) if block["input"] else ""
        return block | {"input": {}}, pieces("input_json_delta", "partial_json", arguments)
    if block["type"] == "thinking":
        signed = {"type": "signature_delta", "signature": f"{_digest(block['thinking'])}.{prefix}"}
        deltas = pieces("thinking_delta", "thinking", block["thinking"])
        return thinking("") | {"signature": ""}, [*deltas, signed]
    return block, []


def _digest(value):
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def _prefix_digest(body, turn_count):
    """Stands for all that comes before a turn, apart from the marks for the cache."""
    prefix = [body.get("system"), body.get("tools"), body["messages"][:turn_count]]
    return _digest(json.dumps(prefix).replace(', "cache_control": {"type": "ephemeral"}', ""))


def _open_turn(turns):
    """The assistant's messages since the user last gave anything but results."""
    open_turn = []
    for turn in turns:
        if turn["role"] == "assistant":
            open_turn.append(turn)
        elif turn["content"][-1]["type"] != "tool_result":
            open_turn = []
    return open_turn


def _check_tools(tools):
    for tool in tools:
        schema = tool["input_schema"]
        require(re.fullmatch(r"[\w-]{1,128}", tool["name"], re.ASCII), "tools.0.name is wrong")
        require(schema.get("type") == "object", "tools.0.input_schema.type: Field required")
        require(
            not {"oneOf", "anyOf", "allOf"} & set(schema),
            "input_schema does not support oneOf, allOf, or anyOf at the top level",
        )
        for name in schema.get("properties", {}):
            require(re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII), "Property keys should match")


def _check_format(schema):
    if isinstance(schema, dict):
        if schema.get("type") == "object":
            require(
                schema.get("additionalProperties") is False,
                "output_config.format.schema: 'additionalProperties' must be set to false",
            )
        require("minimum" not in schema, "output_config.format.schema: 'minimum' is not supported")
        for child in schema.values():
            _check_format(child)


def _check_turns(turns):
    roles = [turn["role"] for turn in turns]
    require(roles == ["user", "assistant"] * (len(turns) // 2) + ["user"], "Roles must alternate.")
    many_pictures = json.dumps(turns).count('"type": "image"') > 20
    used_ids = set()
    unanswered = []
    for turn in turns:
        blocks = turn["content"]
        require(blocks, "All messages must have non-empty content.")
        results = [block.get("tool_use_id") for block in blocks if block["type"] == "tool_result"]
        leading = [block.get("tool_use_id") for block in blocks[: len(unanswered)]]
        require(
            results == leading and sorted(results) == sorted(unanswered),
            "`tool_use` ids were found without `tool_result` blocks immediately after.",
        )
        unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for id in unanswered:
            require(re.fullmatch(r"[\w-]+", id, re.ASCII), "tool_use.id: String should match")
            require(id not in used_ids, "`tool_use` ids must be unique")
            used_ids.add(id)
        for block in blocks:
            _check_block(block, many_pictures)


def _check_block(block, many_pictures):
    if block["type"] == "text":
        require(block["text"].strip(), "text content blocks must contain non-whitespace text")
    elif block["type"] in THINKING_TYPES:
        require("cache_control" not in block, "thinking.cache_control: Extra inputs")
    elif block["type"] == "tool_use":
        require(isinstance(block["input"], dict), "tool_use.input: Input should be a dictionary")
    elif block["type"] == "tool_result":
        for child in block.get("content", []):
            _check_block(child, many_pictures)
    else:
        require(block["type"] == "image", f"Input tag '{block['type']}' is not expected")
        source = block["source"]
        require(len(source["data"]) <= 5 * 2**20, "image exceeds 5 MB maximum")
        image = Image.open(BytesIO(base64.b64decode(source["data"])))
        require(Image.MIME[image.format] == source["media_type"], "Image does not match its type")
        require(max(image.size) <= (2000 if many_pictures else 8000), "image dimensions exceed")
