"""Django's ASGI handler, with one visit to a thread for each request.

Its own changes threads twice for each middleware, starts a thread that lasts as long as the
response streams, and reads a whole file into memory before it sends any.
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

# An API call that does not stream keeps its thread until the answer, and other requests must
# still find one. They start only as needed.
_threads = ThreadPoolExecutor(capacity.MAX_OPEN + 500, "request")


class Handler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        with capacity.serving(scope["client"][0] if scope.get("client") else ""):
            await self.handle(scope, receive, send)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        respond = sync_to_async(self._respond, thread_sensitive=False, executor=_threads)
        response = await respond(request)
        if isinstance(response, FileResponse):
            response.block_size = 2**18
        if isinstance(response, StreamingHttpResponse) and not response.is_async:
            response.streaming_content = _one_by_one(iter(response))
        return response

    def _respond(self, request: HttpRequest) -> HttpResponseBase:
        with closing(connection):
            return self.get_response(request)


async def _one_by_one(blocks: Iterator[bytes]) -> AsyncIterator[bytes]:
    read = sync_to_async(lambda: next(blocks, None), thread_sensitive=False, executor=_threads)
    while (block := await read()) is not None:
        yield block
