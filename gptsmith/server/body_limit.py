"""Refuses an oversized request at once. Django would first spool all of it to disk."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from builder.knowledge.formats import MAX_BYTES
from builder.lib import disk

Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
Application = Callable[..., Awaitable[None]]

LIMIT = MAX_BYTES + 2**20
TOO_LARGE = f"A request may carry at most {MAX_BYTES // 2**20} MB."


def limit_body(application: Application) -> Application:
    async def limited(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Mapping[str, Any]:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= LIMIT:
                return message
            await _refuse(send, 413, TOO_LARGE)
            return {"type": "http.disconnect"}

        if int(dict(scope["headers"]).get(b"content-length", 0)) > LIMIT:
            await _refuse(send, 413, TOO_LARGE)
            return
        try:
            await application(scope, counted, send)
        except OSError as error:
            if not disk.was_full(error):
                raise
            await _refuse(send, 507, str(disk.FULL))

    return limited


async def _refuse(send: Send, status: int, message: str) -> None:
    headers = [(b"content-type", b"text/plain; charset=utf-8"), (b"connection", b"close")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": message.encode()})
