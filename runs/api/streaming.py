"""Follows a run until it ends or waits, and tells each change once."""

import asyncio
import json
import re
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from contextlib import aclosing
from typing import Protocol

from asgiref.sync import async_to_sync
from django.http import StreamingHttpResponse

from builder.lib import database, sse
from builder.lib.database import in_thread
from builder.lib.text import storable
from builder.providers.deltas import Reset, TextDelta, ThinkingDelta
from runs.api.auth import ApiCaller
from runs.api.errors import ApiError
from runs.api.schemas import Json
from runs.api.transcript import Transcript, TranscriptCall, TranscriptPart
from runs.engine import capacity, live, queries
from runs.engine.live.events import AnswerStarted
from runs.engine.models import Run

# It waits for its other half.
HALF_A_PAIR = "[\ud800-\udbff]\\Z"
GONE = ApiError("The run was deleted.", status=404)
RESTARTED = ApiError("The server restarted during the answer. Retrieve it instead.", status=500)
WHO = {"asker": "A key", "address": "One address", "process": "This server's callers"}

SseEvents = Iterable[str]


class EventWriter(Protocol):
    """Puts the changes into one API's events."""

    def begin(self, seen: Transcript) -> SseEvents: ...
    def open(self, seen: Transcript, part: TranscriptPart) -> SseEvents: ...
    def text(self, part: TranscriptPart, piece: str) -> SseEvents: ...
    def call(self, part: TranscriptPart, call: TranscriptCall) -> SseEvents: ...
    def close(self, seen: Transcript, part: TranscriptPart) -> SseEvents: ...
    def end(self, seen: Transcript) -> SseEvents: ...
    def fail(self, error: ApiError) -> SseEvents: ...


class StreamedText:
    """One try of a model's step."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.thinking: list[str] = []
        # Whether it has caught up with what the client has, so that all its pieces are news.
        self.is_told = False

    def peek(self) -> str:
        return storable(re.sub(HALF_A_PAIR, "", "".join(self.pieces)))

    def take(self) -> str:
        text = self.peek()
        self.pieces, self.is_told = re.findall(HALF_A_PAIR, "".join(self.pieces)), True
        return text


class RunFollower:
    def __init__(self, caller: ApiCaller, run: Run, since: int = 0) -> None:
        self._whole, self._run, self._since = caller.whole, run.pk, since
        # Called once, at the end or when the client has gone.
        self.finally_: Callable[[], None] = lambda: None
        # By the id of a part: what has been told of it, as text or as a number of calls.
        self._told: dict[str, list[str]] = {}
        self._calls = Counter[str]()
        self._closed: set[str] = set()

    def look(self) -> Transcript | None:
        run = queries.load_run(self._run)
        return Transcript(run, self._whole, self._since) if run else None

    def wait(self, first: Transcript | None = None) -> Transcript:
        async def ended() -> Transcript | None:
            async with aclosing(
                self._watch(first if first and first.run.working else None)
            ) as watch:
                async for seen, _heard in watch:
                    if not (seen and seen.run.working):
                        break
            return seen

        database.release()
        try:
            seen = async_to_sync(ended)()
        finally:
            self.finally_()
        if not seen:
            raise GONE
        return seen

    def stream(
        self, writer: EventWriter, first: Transcript, resumed: bool = False
    ) -> StreamingHttpResponse:
        """If it is `resumed`, an earlier stream has told all that `first` holds."""
        for part in first.parts if resumed else []:
            self._told[part.id], self._calls[part.id] = [part.text], len(part.calls)
            self._closed |= {part.id} if part.done else set()
        return sse.response(self._events(writer, first, first.run.working and not resumed))

    async def _events(
        self, writer: EventWriter, first: Transcript, fresh: bool
    ) -> AsyncIterator[str]:
        last = ""
        try:
            yield "".join(writer.begin(first))
            async with aclosing(self._watch(first if fresh else None)) as watch:
                async for seen, heard in watch:
                    if not seen:
                        raise GONE
                    news = "".join(self._changes(writer, seen, heard))
                    if not seen.run.working:
                        yield news
                        last = "".join(writer.end(seen))
                        break
                    yield news or sse.comment("working")
        except ApiError as error:
            last = "".join(writer.fail(error))
        finally:
            await asyncio.shield(in_thread(self.finally_))
        yield last

    async def _watch(
        self, seen: Transcript | None
    ) -> AsyncGenerator[tuple[Transcript | None, dict[str, StreamedText]]]:
        """The run, and what has been heard from each step that is still writing. It starts
        from `seen`, if that was read just now."""
        heard: dict[str, StreamedText] = defaultdict(StreamedText)
        speaker, recheck = "", capacity.Recheck()
        if not seen:
            yield (seen := await in_thread(self.look)), heard
        async with aclosing(live.follow(self._run)) as batches:
            async for batch in batches:
                for event in batch:
                    if isinstance(event, AnswerStarted):
                        speaker = event.step_id
                    elif isinstance(event, Reset):
                        heard[speaker] = StreamedText()
                    elif isinstance(event, TextDelta):
                        heard[speaker].pieces.append(event.text)
                    elif isinstance(event, ThinkingDelta):
                        heard[speaker].thinking.append(event.text)
                if recheck.is_due(batch):
                    seen = await in_thread(self.look)
                yield seen, heard

    def _changes(
        self, writer: EventWriter, seen: Transcript, heard: dict[str, StreamedText]
    ) -> SseEvents:
        for part in (part for part in seen.parts if part.id not in self._closed):
            piece = self._untold(part, heard[part.step_id])
            if (piece or part.calls) and part.id not in self._told:
                self._told[part.id] = []
                yield from writer.open(seen, part)
            if piece and not part.calls:
                self._told[part.id].append(piece)
                yield from writer.text(part, piece)
            for call in part.calls[self._calls[part.id] :]:
                self._calls[part.id] += 1
                yield from writer.call(part, call)
            if not part.done:
                return
            self._closed.add(part.id)
            if part.id in self._told:
                yield from writer.close(seen, part)

    def _untold(self, part: TranscriptPart, heard: StreamedText) -> str:
        if heard.is_told and not (part.text or part.done):
            return heard.take()
        told, text = "".join(self._told.get(part.id, [])), part.text or heard.peek()
        if told and not text.startswith(told) and _was_thinking(told, part, heard):
            self._told[part.id], told = [], ""
        if not (text.startswith(told) or (told.startswith(text) and not part.done)):
            raise RESTARTED
        if not part.text and len(text) >= len(told):
            heard.take()
        return text[len(told) :]


def check_room(caller: ApiCaller) -> None:
    """Holds a place until the request ends, for a caller who may go on to wait for an answer."""
    try:
        capacity.take(capacity.API, f"key {caller.key.pk}")
    except capacity.CapacityExceeded as full:
        message = f"{WHO[full.limit]} may wait for {full.maximum:,} answers at once."
        raise ApiError(message, None, 429, "rate_limit_exceeded") from None


def _was_thinking(told: str, part: TranscriptPart, heard: StreamedText) -> bool:
    """Whether a lone </think> has shown that what the client was told is not the answer."""
    stored = part.step.response.thinking if part.step else ""
    return (stored or "".join(heard.thinking)).startswith(told)


def event(data: Json | str, name: str = "") -> str:
    line = data if isinstance(data, str) else json.dumps(data)
    return sse.event(line, name)
