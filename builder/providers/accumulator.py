"""Builds a model's response from the pieces of its stream, whichever API they came through."""

import math
import secrets
from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from builder.lib import text
from builder.providers.deltas import (
    Delta,
    DeltaListener,
    Reset,
    TextDelta,
    ThinkingDelta,
    ToolArgumentsDelta,
    ignore_delta,
)
from builder.providers.repetition import LENIENT, RepetitionWatch, Tolerance
from builder.providers.thinking import OPEN_TAG, TextKind, ThinkingSplitter
from builder.providers.types import CUT_OFF, ModelResponse, Phase, ToolCall, Usage

# Makes one kind of delta from its text.
DeltaFactory = Callable[[str], Delta]


async def _no_limit(counted: int) -> float:
    return math.inf


class StreamAccumulator:
    """One call's reply so far, and the tokens of all its attempts.

    An API's reader feeds it through `start_call` and the `add_` and `set_` methods. The client
    drives the rest. `response` and `usage` may be called at any time, even from another thread.
    """

    def __init__(
        self,
        prompt_tokens: int,
        listener: DeltaListener = ignore_delta,
        starts_thinking: bool = False,
        tolerance: Tolerance = LENIENT,
    ) -> None:
        self._prompt_tokens = prompt_tokens
        self._listener = listener
        self._starts_thinking = starts_thinking
        self._tolerance = tolerance
        self.pictures_left_out = False
        self.on_phase: Callable[[Phase], None] = lambda phase: None
        self._phase: Phase = "reading"
        self.token_limit: float = math.inf
        # Takes the tokens counted once they pass the limit. It gives a new limit, or raises.
        self.on_limit: Callable[[int], Awaitable[float]] = _no_limit
        self._failed_usage = Usage()
        self._start_attempt()

    def _start_attempt(self) -> None:
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._calls: list[ToolCall] = []
        self._extra_texts: dict[str, list[str]] = {}
        self._extra: dict[str, Any] = {}
        self._reported_tokens: tuple[int | None, int | None] = (None, None)
        self._written_tokens = 0.0
        self._unsent_deltas: list[tuple[DeltaFactory, str]] = []
        self.splitter = ThinkingSplitter(self._starts_thinking)
        self._repetition = RepetitionWatch(self._tolerance)
        self.finish_reason = ""
        # Whether the server has the request and has not refused it, so is reading the prompt.
        self.is_prompt_pending = False
        # Whether any of the reply has come. If so, the prompt is paid for even if the rest fails.
        self.is_prompt_read = False
        self.has_deltas = False
        self._listener(Reset())

    # What an API's reader calls.

    def add_text(self, piece: str) -> None:
        """Adds to the answer. What is within <think> tags is taken for thinking."""
        self.is_prompt_read = True
        if piece:
            self._written_tokens += text.token_fraction(piece)
            self._repetition.feed(piece)
            self._add_split_text(self.splitter.feed(piece))

    def add_thinking(self, piece: str) -> None:
        """Adds to the thinking that is shown. To send any back, keep it as an extra field too."""
        self.is_prompt_read = True
        if piece:
            self._written_tokens += text.token_fraction(piece)
            self._repetition.feed(piece)
            self.splitter.note_separate_thinking()
            self._thinking.append(piece)
            self._queue_delta(ThinkingDelta, piece)

    def start_call(self) -> ToolCall:
        """Begins an empty tool call, for `add_to_call` to fill."""
        self.is_prompt_read = True
        call = ToolCall()
        self._calls.append(call)
        return call

    def add_to_call(
        self, call: ToolCall, *, id: str = "", name: str = "", arguments: str = ""
    ) -> None:
        """Adds a piece of a call's JSON arguments. The first id and name that it gets stay."""
        if id and not call.id:
            call.id = id
        if name and not call.name:
            call.name = name
        self._written_tokens += text.token_fraction(name + arguments)
        if arguments:
            call.arguments += arguments
            self._queue_delta(_arguments_delta(call.name), arguments)

    def add_extra_text(self, field: str, piece: str) -> None:
        """Adds to a text that is sent back, as this field of the assistant's message."""
        self.is_prompt_read = True
        self._extra_texts.setdefault(field, []).append(piece)

    def add_extra_items(self, field: str, items: Iterable[dict[str, Any]]) -> None:
        """Adds to a list that is sent back untouched, such as signed blocks of reasoning."""
        self.is_prompt_read = True
        self._extra.setdefault(field, []).extend(items)

    def set_extra(self, field: str, value: object) -> None:
        """Sets a JSON value that is sent back, as this field of the assistant's message."""
        self.is_prompt_read = True
        self._extra[field] = value

    def set_usage(self, prompt: int | None, completion: int | None) -> None:
        """Sets the server's count of tokens. Unless both figures make sense, we estimate."""
        self.is_prompt_read = True
        self._reported_tokens = (prompt, completion)

    def set_finish_reason(self, reason: str) -> None:
        """Sets why the reply ended: "stop", "tool_calls", "length" or "content_filter"."""
        self.is_prompt_read = True
        self.finish_reason = reason

    # What the client calls.

    def flush(self) -> None:
        """Gives the listener the deltas since the last flush, with neighbours of a kind joined."""
        unsent = self._unsent_deltas
        self._unsent_deltas = []
        for make_delta, group in groupby(unsent, itemgetter(0)):
            self._listener(make_delta("".join(piece for _, piece in group)))
        if unsent:
            last_kind, _piece = unsent[-1]
            self.set_phase("thinking" if last_kind is ThinkingDelta else "writing")

    def set_phase(self, phase: Phase) -> None:
        if phase != self._phase:
            self._phase = phase
            self.on_phase(phase)

    @property
    def is_looping(self) -> bool:
        return self._repetition.surplus > 0

    def end_loop(self, drop_repeats: bool) -> None:
        """Ends a reply that repeats itself, as if it had reached its length limit."""
        self.finish_reason = "length"
        self.end()
        if drop_repeats:
            self._text = ["".join(self._text)[: -self._repetition.surplus]]

    def end(self) -> None:
        """Takes in the text that was held back, once the stream has ended."""
        self._add_split_text(self.splitter.end(is_complete=self.finish_reason not in CUT_OFF))
        self.flush()

    def reset(self) -> None:
        """Forgets an attempt that failed, apart from its tokens."""
        self.is_prompt_pending = False
        self._failed_usage = self.usage()
        self._start_attempt()

    def is_over_limit(self) -> bool:
        return self._counted_tokens() > self.token_limit

    async def extend_limit(self) -> None:
        self.token_limit = await self.on_limit(self._counted_tokens())

    # What the caller reads.

    def usage(self) -> Usage:
        """The tokens of every attempt: the server's figures, or else an estimate."""
        reported = self._reported_usage()
        if reported:
            return self._failed_usage + reported
        if not (self.is_prompt_read or self.is_prompt_pending):
            return self._failed_usage
        return self._failed_usage + Usage(
            prompt=self._prompt_tokens, completion=self._completion_tokens(), estimated=True
        )

    def response(self) -> ModelResponse:
        """The response so far."""
        # The list is a copy, as the stream's thread may add a field meanwhile.
        extra_texts = list(self._extra_texts.items())
        return ModelResponse(
            text=_joined(self._text),
            thinking=_joined(self._thinking),
            calls=self._finished_calls(),
            extra={field: _joined(pieces) for field, pieces in extra_texts} | self._extra,
            finish=self.finish_reason,
            blind=self.pictures_left_out,
            looped=self.is_looping and self.finish_reason == "length",
            usage=self.usage(),
        )

    def _reported_usage(self) -> Usage | None:
        prompt, completion = self._reported_tokens
        if not (isinstance(prompt, int) and isinstance(completion, int)):
            return None
        if prompt <= 0 or completion < 0:
            return None
        return Usage(prompt=prompt, completion=completion)

    def _counted_tokens(self) -> int:
        """An estimate of the tokens of every attempt, with the prompt of this one."""
        return self._failed_usage.total + self._prompt_tokens + self._completion_tokens()

    def _completion_tokens(self) -> int:
        # A sum of fractions can end a hair above a whole number.
        return math.ceil(self._written_tokens - 1e-6)

    def _add_split_text(self, pieces: Iterable[tuple[TextKind, str]]) -> None:
        for kind, piece in pieces:
            if kind == "text":
                self._text.append(piece)
                self._queue_delta(TextDelta, piece)
            elif kind == "thinking":
                self._thinking.append(piece)
                self._queue_delta(ThinkingDelta, piece)
            elif kind == "retract":
                self._move_text_to_thinking()
            else:
                self._move_thinking_to_text(piece)

    def _move_text_to_thinking(self) -> None:
        thinking = "".join(self._text)
        self._text = []
        self._unsent_deltas = []
        self._listener(Reset())
        self._thinking.append(thinking)
        self._queue_delta(ThinkingDelta, thinking)

    def _move_thinking_to_text(self, piece: str) -> None:
        thinking = "".join(self._thinking)
        self._thinking = [thinking.removesuffix(piece.removeprefix(OPEN_TAG))]
        self._text.append(piece)
        self._queue_delta(TextDelta, piece)

    def _queue_delta(self, make_delta: DeltaFactory, piece: str) -> None:
        self._unsent_deltas.append((make_delta, piece))
        self.has_deltas = True

    def _finished_calls(self) -> list[ToolCall]:
        """The calls, each with a name and with an id of its own."""
        ids = set()
        for call in self._calls:
            if not call.id or call.id in ids:
                call.id = "call_" + secrets.token_hex(12)
            ids.add(call.id)
            call.name = text.storable(call.name) or "unnamed"
            call.arguments = text.storable(call.arguments)
        return list(self._calls)


@lru_cache(maxsize=1024)
def _arguments_delta(tool: str) -> DeltaFactory:
    """One factory for each tool, as `flush` joins only the pieces that have the same one."""
    return partial(ToolArgumentsDelta, tool)


def _joined(pieces: list[str]) -> str:
    return text.storable("".join(pieces))
