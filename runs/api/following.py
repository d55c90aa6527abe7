"""Follows a run until it ends or waits, and tells each change once."""

import asyncio
import json
import threading
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Iterator
from contextlib import aclosing, closing, contextmanager
from typing import Protocol, TypeVar

from asgiref.sync import async_to_sync
from django.db import connection
from django.http import StreamingHttpResponse

from builder.text import storable
from runs.api.access import Caller
from runs.api.errors import Refused
from runs.api.transcript import Call, Part, Transcript
from runs.api.wire import Json
from runs.engine import live
from runs.engine.models import Run

T = TypeVar("T")

MOST_OPEN = 1000
GONE = Refused("The run was deleted.", status=404)
RESTARTED = Refused("The server restarted during the answer. Retrieve it instead.", status=500)

Events = Iterable[str]

_open = Counter[int]()
_lock = threading.Lock()


class Writer(Protocol):
    """Puts the changes into one API's events."""

    def begin(self, seen: Transcript) -> Events: ...
    def open(self, seen: Transcript, part: Part) -> Events: ...
    def text(self, part: Part, piece: str) -> Events: ...
    def call(self, part: Part, call: Call) -> Events: ...
    def close(self, seen: Transcript, part: Part) -> Events: ...
    def end(self, seen: Transcript) -> Events: ...
    def fail(self, error: Refused) -> Events: ...


class Follower:
    def __init__(self, caller: Caller, run: Run, since: int = 0) -> None:
        self._key, self._whole, self._run, self._since = caller.key.pk, caller.whole, run.pk, since
        # Called once, at the end or when the client has gone.
        self.finally_: Callable[[], None] = lambda: None
        # By the id of a part: what has been told of it, as text or as a number of calls.
        self._told: dict[str, str] = {}
        self._calls = Counter[str]()
        self._closed: set[str] = set()

    def look(self) -> Transcript | None:
        run = Run.objects.select_related("conversation", "answer").filter(pk=self._run).first()
        return Transcript(run, self._whole, self._since) if run else None

    def wait(self) -> Transcript:
        async def ended() -> Transcript | None:
            async with aclosing(self._watch()) as watch:
                async for seen, _heard in watch:
                    if not (seen and seen.run.working):
                        break
            return seen

        connection.close()
        try:
            with _counted(self._key):
                seen = async_to_sync(ended)()
        finally:
            self.finally_()
        if not seen:
            raise GONE
        return seen

    def stream(
        self, writer: Writer, first: Transcript, resumed: bool = False
    ) -> StreamingHttpResponse:
        """If it is `resumed`, an earlier stream has told all that `first` holds."""
        for part in first.parts if resumed else []:
            self._told[part.id], self._calls[part.id] = part.text, len(part.calls)
            self._closed |= {part.id} if part.done else set()
        connection.close()
        return StreamingHttpResponse(
            self._events(writer, first),
            content_type="text/event-stream",
            headers={"X-Accel-Buffering": "no"},
        )

    async def _events(self, writer: Writer, first: Transcript) -> AsyncIterator[str]:
        last = ""
        try:
            yield "".join(writer.begin(first))
            with _counted(self._key):
                async with aclosing(self._watch()) as watch:
                    async for seen, heard in watch:
                        if not seen:
                            raise GONE
                        news = "".join(self._changes(writer, seen, heard))
                        if not seen.run.working:
                            last = news + "".join(writer.end(seen))
                            break
                        yield news or ": working\n\n"
        except Refused as error:
            last = "".join(writer.fail(error))
        finally:
            await asyncio.shield(asyncio.to_thread(self._alone, self.finally_))
        yield last

    async def _watch(self) -> AsyncGenerator[tuple[Transcript | None, dict[str, str]]]:
        """The run, and what has been heard from each step that is still writing."""
        heard: dict[str, str] = defaultdict(str)
        seen, speaker = None, ""
        async with aclosing(live.bus().follow(self._run)) as batches:
            async for batch in batches:
                for event in batch:
                    if event.kind.startswith("speaking "):
                        heard[speaker := event.kind.partition(" ")[2]] = ""
                    elif event.kind == "reset":
                        heard[speaker] = ""
                    elif event.kind == "text":
                        heard[speaker] += event.text
                if not (seen and batch) or any(event.kind == "changed" for event in batch):
                    seen = await asyncio.to_thread(self._alone, self.look)
                yield seen, heard

    def _changes(self, writer: Writer, seen: Transcript, heard: dict[str, str]) -> Events:
        for part in (part for part in seen.parts if part.id not in self._closed):
            told = self._told.get(part.id, "")
            # Half of a surrogate pair waits for its other half.
            text = part.text or storable(heard[part.step_id]).rstrip("\ufffd")
            if not (text.startswith(told) or (told.startswith(text) and not part.done)):
                raise RESTARTED
            if (text or part.calls) and part.id not in self._told:
                self._told[part.id] = ""
                yield from writer.open(seen, part)
            if not part.calls and len(text) > len(told):
                self._told[part.id] = text
                yield from writer.text(part, text[len(told) :])
            for call in part.calls[self._calls[part.id] :]:
                self._calls[part.id] += 1
                yield from writer.call(part, call)
            if not part.done:
                return
            self._closed.add(part.id)
            if part.id in self._told:
                yield from writer.close(seen, part)

    @staticmethod
    def _alone(work: Callable[[], T]) -> T:
        with closing(connection):
            return work()


def check_room(caller: Caller) -> None:
    if _open[caller.key.pk] >= MOST_OPEN:
        message = f"A key may wait for {MOST_OPEN:,} answers at once."
        raise Refused(message, None, 429, "rate_limit_exceeded")


def event(data: Json | str, name: str = "") -> str:
    line = data if isinstance(data, str) else json.dumps(data)
    return f"event: {name}\ndata: {line}\n\n" if name else f"data: {line}\n\n"


@contextmanager
def _counted(key: int) -> Iterator[None]:
    with _lock:
        _open[key] += 1
    try:
        yield
    finally:
        with _lock:
            _open[key] -= 1
