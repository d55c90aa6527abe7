"""Refuses an oversized request at once. Django would first spool all of it to disk."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from django.http import HttpResponse

from builder.knowledge.formats import MAX_BYTES
from builder.lib import disk
from gptsmith.server.paths import is_api
from runs.api.errors import ApiError

Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
Application = Callable[..., Awaitable[None]]

# The largest file, and room for the rest of its form.
MAX_BODY_BYTES = MAX_BYTES + 2**20
TOO_LARGE = f"A request may carry at most {MAX_BYTES // 2**20} MB."


def limit_body(application: Application) -> Application:
    """Wraps an application to answer 413 to a large body, and 507 if a body fills the disk."""

    async def limited(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        received_bytes = 0

        async def counting_receive() -> Mapping[str, Any]:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes <= MAX_BODY_BYTES:
                return message
            await _refuse(scope, send, 413, TOO_LARGE)
            return {"type": "http.disconnect"}

        declared_bytes = int(dict(scope["headers"]).get(b"content-length", 0))
        if declared_bytes > MAX_BODY_BYTES:
            await _refuse(scope, send, 413, TOO_LARGE)
            return
        try:
            await application(scope, counting_receive, send)
        except OSError as error:
            if not disk.handle_if_full(error):
                raise
            await _refuse(scope, send, 507, str(disk.FULL_MESSAGE))

    return limited


async def _refuse(scope: dict[str, Any], send: Send, status: int, message: str) -> None:
    response = HttpResponse(message, content_type="text/plain; charset=utf-8")
    if is_api(scope["path"]):
        response = ApiError(message, status=status).response
    response["Connection"] = "close"
    headers = [(name.lower().encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})
