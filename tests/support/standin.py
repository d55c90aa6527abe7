"""A model server that writes "w0 w1 …" at a steady rate, and a shop that counts its charges.

Usage: python -m tests.support.standin PORT [SEED]

A question can say `tokens=N`, `rate=N` and `every=N` (an empty line after each N tokens). One that
names `order-N` has that order charged, if a function for it is offered. With a SEED, one reply in
twelve fails or is cut off.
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

TOKENS, RATE = 200, 40

charges = Counter[str]()
faults = Counter[str]()
replies = count()


def words(tokens: int, every: int = 0, mark: str = "w") -> list[str]:
    return [
        f"{mark}{n}" + ("\n\n" if every and n % every == every - 1 else " ") for n in range(tokens)
    ]


def charging(url: str, confirm: bool) -> dict[str, Any]:
    """The function that calls the shop."""
    order = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
    how = {"method": "POST", "url": f"{url}/charge", "confirm": confirm}
    return {"name": "charge", "parameters": order, **how}


def chunk(delta: dict[str, Any], finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    head = {
        "id": "chatcmpl-0",
        "object": "chat.completion.chunk",
        "created": 0,
        "model": "stand-in",
    }
    return f"data: {json.dumps(head | {'choices': [choice]})}\n\n".encode()


def filled(schema: dict[str, Any], order: str) -> Any:
    if choices := schema.get("enum"):
        return next((c for c in ("charge", "answer") if c in choices), choices[0])
    if "properties" in schema:
        return {name: filled(inner, order) for name, inner in schema["properties"].items()}
    return order


def script(body: dict[str, Any], numbered: bool) -> tuple[list[bytes], float]:
    asked = next(str(m["content"]) for m in reversed(body["messages"]) if m["role"] == "user")
    given = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", asked)}
    order, pause = "".join(re.findall(r"order-\d+", asked)[:1]), 1 / given.get("rate", RATE)
    offered = [tool["function"]["name"] for tool in body.get("tools", [])]
    if schema := body.get("response_format", {}).get("json_schema"):
        return [chunk({"content": json.dumps(filled(schema["schema"], order))}, "stop")], pause
    if order and "charge" in offered and body["messages"][-1]["role"] != "tool":
        function = {"name": "charge", "arguments": json.dumps({"order": order})}
        call = {"index": 0, "id": "call_0", "type": "function", "function": function}
        return [chunk({"tool_calls": [call]}, "tool_calls")], pause
    # With a number in each word, two tries that were joined can be told from one.
    mark = f"r{next(replies)}w" if numbered else "w"
    pieces = words(given.get("tokens", TOKENS), given.get("every", 0), mark)
    return [
        *(chunk({"content": p}) for p in pieces[:-1]),
        chunk({"content": pieces[-1]}, "stop"),
    ], pause


async def complete(request: web.Request) -> web.StreamResponse:
    began = time.monotonic()
    chunks, pause = script(await request.json(), bool(chance))
    fault = chance.choice(["failed", "cut", *[""] * 22]) if chance else ""
    faults[fault] += 1
    if fault == "failed":
        return web.json_response({"error": {"message": "Overloaded"}}, status=503)
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    with suppress(ConnectionError):
        await response.prepare(request)
        for number, data in enumerate(chunks, 1):
            await asyncio.sleep(max(began + number * pause - time.monotonic(), 0))
            if fault and number > len(chunks) // 2 and request.transport:
                request.transport.close()
                return response
            await response.write(data)
        await response.write(b"data: [DONE]\n\n")
    return response


async def charge(request: web.Request) -> web.Response:
    charges[(await request.json())["order"]] += 1
    await asyncio.sleep(1)
    return web.json_response({"charged": True})


async def models(request: web.Request) -> web.Response:
    return web.json_response({"object": "list", "data": [{"id": "stand-in", "object": "model"}]})


async def counts(request: web.Request) -> web.Response:
    return web.json_response({"charges": charges, "faults": faults})


chance = random.Random(sys.argv[2]) if __name__ == "__main__" and sys.argv[2:] else None

if __name__ == "__main__":
    app = web.Application(client_max_size=2**26)
    app.add_routes([web.post("/v1/chat/completions", complete), web.get("/v1/models", models)])
    app.add_routes([web.post("/charge", charge), web.get("/counts", counts)])
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), backlog=2048, access_log=None)
