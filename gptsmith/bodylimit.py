"""Refuses an oversized request at once. Django would first spool all of it to disk."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from builder.knowledge.formats import MAX_BYTES

Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
Application = Callable[..., Awaitable[None]]

LIMIT = MAX_BYTES + 2**20


def limit_body(application: Application) -> Application:
    async def limited(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Mapping[str, Any]:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= LIMIT:
                return message
            await _refuse(send)
            return {"type": "http.disconnect"}

        if int(dict(scope["headers"]).get(b"content-length", 0)) > LIMIT:
            await _refuse(send)
        else:
            await application(scope, counted, send)

    return limited


async def _refuse(send: Send) -> None:
    headers = [(b"content-type", b"text/plain"), (b"connection", b"close")]
    body = f"A request may carry at most {MAX_BYTES // 2**20} MB.".encode()
    await send({"type": "http.response.start", "status": 413, "headers": headers})
    await send({"type": "http.response.body", "body": body})
