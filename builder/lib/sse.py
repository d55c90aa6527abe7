"""Server-sent events, as the chat page and the API both stream them."""

from collections.abc import AsyncIterator

from django.http import StreamingHttpResponse


def event(data: str, name: str = "") -> str:
    lines = data.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    encoded = "".join(f"data: {line}\n" for line in lines) + "\n"
    if name:
        return f"event: {name}\n{encoded}"
    return encoded


def comment(text: str) -> str:
    """A line that clients ignore, which keeps a silent stream open."""
    return f": {text}\n\n"


def response(events: AsyncIterator[str]) -> StreamingHttpResponse:
    # The header stops nginx from holding the events back.
    headers = {"X-Accel-Buffering": "no"}
    return StreamingHttpResponse(events, content_type="text/event-stream", headers=headers)
