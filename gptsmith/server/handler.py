"""Django's ASGI handler, changed so that a request makes one visit to a pooled thread.

It overrides three methods of `ASGIHandler`:

- `__init__` loads the middleware as synchronous. Django's own changes threads twice for each
  middleware, which is Django's ticket 37177.
- `__call__` leaves out Django's `ThreadSensitiveContext`, whose thread lasts as long as the
  response streams. So an open stream has no thread.
- `get_response_async` runs the middleware and the view together on a pooled thread, and sends a
  file block by block. Django's own reads a whole file into memory before it sends any.

Django does not document these methods. At each upgrade of Django, compare them with its own, and
check whether they are still needed.
"""

from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.db import connection
from django.http import FileResponse, HttpRequest, HttpResponseBase, StreamingHttpResponse

from runs.engine import capacity

FILE_BLOCK_BYTES = 2**18

# An API call that does not stream keeps its thread until the answer, and other requests must
# still find one. They start only as needed.
_threads = ThreadPoolExecutor(capacity.MAX_OPEN + 500, thread_name_prefix="request")


class Handler(ASGIHandler):
    """Serves a request on a pooled thread, and streams its response from the event loop."""

    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        address = ""
        if scope.get("client"):
            address = scope["client"][0]
        with capacity.serving(address):
            await self.handle(scope, receive, send)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        respond = sync_to_async(self._respond, thread_sensitive=False, executor=_threads)
        response = await respond(request)
        if isinstance(response, FileResponse):
            response.block_size = FILE_BLOCK_BYTES
        if isinstance(response, StreamingHttpResponse) and not response.is_async:
            response.streaming_content = _read_in_threads(iter(response))
        return response

    def _respond(self, request: HttpRequest) -> HttpResponseBase:
        with closing(connection):
            return self.get_response(request)


async def _read_in_threads(blocks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Yields the blocks of a synchronous stream, borrowing a thread to read each."""
    read = sync_to_async(lambda: next(blocks, None), thread_sensitive=False, executor=_threads)
    while (block := await read()) is not None:
        yield block
