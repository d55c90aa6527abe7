"""Follows a run until it ends or waits, and sends each change once."""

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
from runs.engine import live, queries
from runs.engine.live.events import AnswerStarted
from runs.engine.live.recheck import Recheck
from runs.engine.models import Run

# The first half of a surrogate pair is kept back until the second half arrives.
TRAILING_SURROGATE = re.compile("[\ud800-\udbff]\\Z")
RUN_DELETED = "The run was deleted."
SERVER_RESTARTED = "The server restarted during the answer. Retrieve it instead."

SseEvents = Iterable[str]


class EventWriter(Protocol):
    """Puts a run's changes into one API's events. Each part is started, added to, then ended."""

    def start_run(self, transcript: Transcript) -> SseEvents: ...
    def start_part(self, transcript: Transcript, part: TranscriptPart) -> SseEvents: ...
    def add_text(self, part: TranscriptPart, delta: str) -> SseEvents: ...
    def add_call(self, part: TranscriptPart, call: TranscriptCall) -> SseEvents: ...
    def end_part(self, transcript: Transcript, part: TranscriptPart) -> SseEvents: ...
    def end_run(self, transcript: Transcript) -> SseEvents: ...
    def fail(self, error: ApiError) -> SseEvents: ...


class StreamedText:
    """The live text of one attempt at a model's step."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.thinking: list[str] = []
        # Whether it has caught up with what the client has, so that all its pieces are new.
        self.has_caught_up = False

    def peek(self) -> str:
        return storable(TRAILING_SURROGATE.sub("", "".join(self.pieces)))

    def take(self) -> str:
        text = self.peek()
        self.pieces = TRAILING_SURROGATE.findall("".join(self.pieces))
        self.has_caught_up = True
        return text


class RunFollower:
    """Follows one run for one request, which either waits for the run or streams it."""

    def __init__(
        self,
        caller: ApiCaller,
        run: Run,
        since: int = 0,
        on_close: Callable[[], None] = lambda: None,
    ) -> None:
        self._caller = caller
        self._run_id = run.pk
        self._since = since
        # Called once, at the end or when the client has gone.
        self._on_close = on_close
        # By step id, what has arrived from each step that is still writing.
        self._live_text: dict[str, StreamedText] = defaultdict(StreamedText)
        # By part id, what the client has been sent. A part has been started once it has a text.
        self._sent_text: dict[str, list[str]] = {}
        self._sent_call_counts = Counter[str]()
        self._ended_parts: set[str] = set()

    def wait(self, first: Transcript | None = None) -> Transcript:
        """The transcript once the run has ended or waits. `first` is one that was just read."""
        if first and not first.run.working:
            first = None
        database.release_connection()
        try:
            return async_to_sync(self._last_transcript)(first)
        finally:
            self._on_close()

    def stream(
        self, writer: EventWriter, first: Transcript, is_resumed: bool = False
    ) -> StreamingHttpResponse:
        """The run as events. If it `is_resumed`, an earlier stream has sent all of `first`."""
        if is_resumed:
            for part in first.parts:
                self._sent_text[part.id] = [part.text]
                self._sent_call_counts[part.id] = len(part.calls)
                if part.is_done:
                    self._ended_parts.add(part.id)
        is_current = first.run.working and not is_resumed
        return sse.response(self._events(writer, first, is_current))

    def _read_transcript(self) -> Transcript:
        run = queries.load_run(self._run_id)
        if not run:
            raise ApiError(RUN_DELETED, status=404)
        return Transcript.for_caller(self._caller, run, self._since)

    async def _last_transcript(self, first: Transcript | None) -> Transcript:
        async with aclosing(self._watch(first)) as transcripts:
            async for transcript in transcripts:
                if not transcript.run.working:
                    break
        return transcript

    async def _events(
        self, writer: EventWriter, first: Transcript, is_current: bool
    ) -> AsyncIterator[str]:
        # These are sent after `on_close`, so that a client that has them finds it done.
        last_events = ""
        try:
            yield "".join(writer.start_run(first))
            async with aclosing(self._watch(first if is_current else None)) as transcripts:
                async for transcript in transcripts:
                    changes = "".join(self._changes(writer, transcript))
                    if not transcript.run.working:
                        yield changes
                        last_events = "".join(writer.end_run(transcript))
                        break
                    yield changes or sse.comment("working")
        except ApiError as error:
            last_events = "".join(writer.fail(error))
        finally:
            await asyncio.shield(in_thread(self._on_close))
        yield last_events

    async def _watch(self, transcript: Transcript | None) -> AsyncGenerator[Transcript]:
        """Collects live text, and yields the newest transcript after each batch of events.

        It starts from `transcript`, if that was read just now.
        """
        live_text = self._live_text
        step_id = ""
        recheck = Recheck()
        if not transcript:
            transcript = await in_thread(self._read_transcript)
            yield transcript
        async with aclosing(live.follow(self._run_id)) as batches:
            async for batch in batches:
                for event in batch:
                    if isinstance(event, AnswerStarted):
                        step_id = event.step_id
                    elif isinstance(event, Reset):
                        live_text[step_id] = StreamedText()
                    elif isinstance(event, TextDelta):
                        live_text[step_id].pieces.append(event.text)
                    elif isinstance(event, ThinkingDelta):
                        live_text[step_id].thinking.append(event.text)
                if recheck.is_due(batch):
                    transcript = await in_thread(self._read_transcript)
                yield transcript

    def _changes(self, writer: EventWriter, transcript: Transcript) -> SseEvents:
        """The events for what is new, as far as the first part that is not done."""
        for part in transcript.parts:
            if part.id in self._ended_parts:
                continue
            delta = self._unsent_text(part)
            has_begun = delta or part.calls or part.is_blank_answer
            if has_begun and part.id not in self._sent_text:
                self._sent_text[part.id] = []
                yield from writer.start_part(transcript, part)
            if delta and not part.calls:
                self._sent_text[part.id].append(delta)
                yield from writer.add_text(part, delta)
            for call in part.calls[self._sent_call_counts[part.id] :]:
                self._sent_call_counts[part.id] += 1
                yield from writer.add_call(part, call)
            if not part.is_done:
                return
            self._ended_parts.add(part.id)
            if part.id in self._sent_text:
                yield from writer.end_part(transcript, part)

    def _unsent_text(self, part: TranscriptPart) -> str:
        """What the client lacks of a part's text: its stored text if it has any, else the live."""
        streamed = self._live_text[part.step_id]
        if streamed.has_caught_up and not (part.text or part.is_done):
            return streamed.take()
        sent = "".join(self._sent_text.get(part.id, []))
        text = part.text or streamed.peek()
        if sent and not text.startswith(sent) and _was_thinking(sent, part, streamed):
            self._sent_text[part.id] = []
            sent = ""
        is_catching_up = sent.startswith(text) and not part.is_done
        if not (text.startswith(sent) or is_catching_up):
            # A second attempt wrote something else, and a client cannot take text back.
            raise ApiError(SERVER_RESTARTED, status=500)
        if not part.text and len(text) >= len(sent):
            streamed.take()
        return text[len(sent) :]


def _was_thinking(sent: str, part: TranscriptPart, streamed: StreamedText) -> bool:
    """Whether a lone </think> has shown that what the client was sent is not the answer."""
    stored = part.step.response.thinking if part.step else ""
    return (stored or "".join(streamed.thinking)).startswith(sent)


def json_event(data: Json, name: str = "") -> str:
    return sse.event(json.dumps(data), name)
