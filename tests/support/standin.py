"""A model server that writes "w0 w1 …" at a steady rate, and a shop that counts its charges.

Usage: python -m tests.support.standin PORT [SEED]

A question can say `tokens=N`, `rate=N` and `every=N` (an empty line after each N tokens). One that
names `order-N` has that order charged, if a function for it is offered. After `search: `, the rest
is searched for, and the answer is the length of the result. With a SEED, one reply in twelve fails
or is cut off. Through Anthropic's API, it only writes words.
"""

import asyncio
import json
import random
import re
import sys
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from typing import Any

from aiohttp import web

TOKENS = 200
TOKENS_PER_SECOND = 40
# What befalls a reply is drawn from these.
FAULT_DRAW = ["failed", "cut", *[""] * 22]


def words(tokens: int, paragraph_tokens: int = 0, prefix: str = "w") -> list[str]:
    """The tokens of an answer, each with the space or the empty line that follows it."""
    pieces = []
    for number in range(tokens):
        if paragraph_tokens and (number + 1) % paragraph_tokens == 0:
            pieces.append(f"{prefix}{number}\n\n")
        else:
            pieces.append(f"{prefix}{number} ")
    return pieces


def charge_function(url: str, confirm: bool) -> dict[str, Any]:
    """The function that calls the shop, for a GPT's spec."""
    order = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
    return {
        "name": "charge",
        "parameters": order,
        "method": "POST",
        "url": f"{url}/charge",
        "confirm": confirm,
    }


def chunk(delta: dict[str, Any], finish: str | None = None) -> bytes:
    data = {
        "id": "chatcmpl-0",
        "object": "chat.completion.chunk",
        "created": 0,
        "model": "stand-in",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
    }
    return f"data: {json.dumps(data)}\n\n".encode()


def call_chunk(name: str, **arguments: str) -> bytes:
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": "call_0", "type": "function", "function": function}
    return chunk({"tool_calls": [call]}, "tool_calls")


def anthropic_chunks(pieces: list[str]) -> list[bytes]:
    """A reply from Anthropic's API, with one token in each chunk."""

    def event(kind: str, **fields: Any) -> bytes:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()

    chunks = [
        event("content_block_delta", index=0, delta={"type": "text_delta", "text": piece})
        for piece in pieces
    ]
    start = event("content_block_start", index=0, content_block={"type": "text", "text": ""})
    chunks[0] = event("message_start", message={}) + start + chunks[0]
    chunks[-1] += event("message_delta", delta={"stop_reason": "end_turn"}) + event("message_stop")
    return chunks


def fill(schema: dict[str, Any], order: str) -> Any:
    """A value that fits a schema. It chooses to charge where it can, and any text is the order."""
    choices = schema.get("enum")
    if choices:
        for preferred in ("charge", "answer"):
            if preferred in choices:
                return preferred
        return choices[0]
    if "properties" in schema:
        return {name: fill(inner, order) for name, inner in schema["properties"].items()}
    return order


class ModelAndShop:
    """The server's handlers, and the counts that they keep."""

    def __init__(self, fault_seed: str | None) -> None:
        self._chance = None if fault_seed is None else random.Random(fault_seed)
        self._charges = Counter[str]()
        self._faults = Counter[str]()
        self._reply_numbers = count()

    async def complete(self, request: web.Request) -> web.StreamResponse:
        began = time.monotonic()
        body = await request.json()
        questions = [message for message in body["messages"] if message["role"] == "user"]
        question = str(questions[-1]["content"])
        options = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", question)}
        if request.path == "/v1/messages":
            chunks = anthropic_chunks(words(options.get("tokens", TOKENS), options.get("every", 0)))
            ending = b""
        else:
            chunks = self._reply(body, question, options)
            ending = b"data: [DONE]\n\n"
        pause = 1 / options.get("rate", TOKENS_PER_SECOND)
        fault = self._draw_fault()
        if fault == "failed":
            return web.json_response({"error": {"message": "Overloaded"}}, status=503)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            await response.prepare(request)
            for number, data in enumerate(chunks, 1):
                await asyncio.sleep(max(began + number * pause - time.monotonic(), 0))
                if fault == "cut" and number > len(chunks) // 2 and request.transport:
                    request.transport.close()
                    return response
                await response.write(data)
            await response.write(ending)
        return response

    def _reply(self, body: dict[str, Any], question: str, options: dict[str, int]) -> list[bytes]:
        match = re.search(r"order-\d+", question)
        order = match[0] if match else ""
        json_format = body.get("response_format", {}).get("json_schema")
        if json_format:
            return [chunk({"content": json.dumps(fill(json_format["schema"], order))}, "stop")]
        offered = [tool["function"]["name"] for tool in body.get("tools", [])]
        last_message = body["messages"][-1]
        if order and "charge" in offered and last_message["role"] != "tool":
            return [call_chunk("charge", order=order)]
        if question.startswith("search: "):
            if last_message["role"] == "tool":
                return [chunk({"content": str(len(last_message["content"]))}, "stop")]
            return [call_chunk("search_knowledge", query=question.removeprefix("search: "))]
        prefix = "w"
        if self._chance:
            # With a number in each word, two tries that were joined can be told from one.
            prefix = f"r{next(self._reply_numbers)}w"
        *pieces, last = words(options.get("tokens", TOKENS), options.get("every", 0), prefix)
        return [*(chunk({"content": piece}) for piece in pieces), chunk({"content": last}, "stop")]

    def _draw_fault(self) -> str:
        if not self._chance:
            return ""
        fault = self._chance.choice(FAULT_DRAW)
        if fault:
            self._faults[fault] += 1
        return fault

    async def charge(self, request: web.Request) -> web.Response:
        self._charges[(await request.json())["order"]] += 1
        await asyncio.sleep(1)
        return web.json_response({"charged": True})

    async def models(self, request: web.Request) -> web.Response:
        model = {"id": "stand-in", "object": "model"}
        return web.json_response({"object": "list", "data": [model]})

    async def counts(self, request: web.Request) -> web.Response:
        return web.json_response({"charges": self._charges, "faults": self._faults})


def main(port: str, fault_seed: str | None = None) -> None:
    server = ModelAndShop(fault_seed)
    app = web.Application(client_max_size=2**26)
    app.router.add_post("/v1/chat/completions", server.complete)
    app.router.add_post("/v1/messages", server.complete)
    app.router.add_get("/v1/models", server.models)
    app.router.add_post("/charge", server.charge)
    app.router.add_get("/counts", server.counts)
    web.run_app(app, host="127.0.0.1", port=int(port), backlog=2048, access_log=None)


if __name__ == "__main__":
    main(*sys.argv[1:])
