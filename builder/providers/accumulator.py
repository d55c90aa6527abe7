"""Builds a turn from streamed chunks. Servers disagree on much of their form."""

import json
import math
import secrets
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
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
)
from builder.providers.thinking import OPEN, TextKind, ThinkingSplitter
from builder.providers.types import CUT_OFF, ModelResponse, ToolCall, Usage

REASONING_FIELDS = ("reasoning_content", "reasoning")


async def _no_limit(counted: int) -> float:
    return math.inf


class StreamAccumulator:
    def __init__(
        self,
        prompt_tokens: int,
        listener: DeltaListener = lambda delta: None,
        starts_thinking: bool = False,
    ) -> None:
        self._prompt_tokens, self._listener = prompt_tokens, listener
        self._starts_thinking = starts_thinking
        self.blind = False
        # Once more than `limit` tokens are counted, `past_limit` gives a new limit, or raises.
        self.limit: float = math.inf
        self.past_limit: Callable[[int], Awaitable[float]] = _no_limit
        # Of the tries that failed.
        self._earlier = Usage()
        self._clear()

    def reset(self) -> None:
        """Forgets a try that failed, apart from its tokens."""
        self.is_pending = False
        self._earlier = self.usage()
        self._clear()

    def _clear(self) -> None:
        self._pieces: dict[str, list[str]] = {}
        self._extra: dict[str, Any] = {}
        self._calls: list[tuple[int | None, ToolCall]] = []
        self._usage: dict[str, Any] = {}
        self._written = 0.0
        self.splitter = ThinkingSplitter(self._starts_thinking)
        self.finish = ""
        self.chunks, self.has_begun = 0, False
        # Whether the server has the request and has not refused it, so is reading the prompt.
        self.is_pending = False
        self._untold: list[tuple[Callable[[str], Delta], str]] = []
        self._listener(Reset())

    @property
    def counted(self) -> int:
        """An estimate of the tokens of every try, with the prompt of this one."""
        return self._earlier.total + self._prompt_tokens + self._completion_tokens

    @property
    def _completion_tokens(self) -> int:
        # A sum of fractions can end a hair above a whole number.
        return math.ceil(self._written - 1e-6)

    def usage(self) -> Usage:
        """The tokens of every try: the server's figures, or else an estimate."""
        prompt, completion = (self._usage.get(k) for k in ("prompt_tokens", "completion_tokens"))
        if isinstance(prompt, int) and isinstance(completion, int) and prompt > 0 <= completion:
            return self._earlier + Usage(prompt=prompt, completion=completion)
        if not (self.chunks or self.is_pending):
            return self._earlier
        return self._earlier + Usage(
            prompt=self._prompt_tokens, completion=self._completion_tokens, estimated=True
        )

    def add(self, chunk: dict[str, Any]) -> None:
        self.chunks += 1
        self._usage = chunk.get("usage") or self._usage
        for choice in (chunk.get("choices") or [])[:1]:
            self.finish = choice.get("finish_reason") or self.finish
            # A server that cannot stream sends the whole message at once.
            delta = choice.get("delta") or choice.get("message") or {}
            self._add_reasoning(delta)
            if piece := _plain(delta.get("content")) or _plain(delta.get("refusal")):
                self._written += text.token_fraction(piece)
                self._add_sorted(self.splitter.feed(piece))
            for fragment in delta.get("tool_calls") or []:
                self._add_call(fragment)

    def end(self) -> None:
        """Takes in what was held back, once the stream has ended."""
        self._add_sorted(self.splitter.end(self.finish not in CUT_OFF))
        self.flush()

    def flush(self) -> None:
        untold, self._untold = self._untold, []
        for kind, pieces in groupby(untold, itemgetter(0)):
            self._listener(kind("".join(piece for _, piece in pieces)))

    def response(self) -> ModelResponse:
        """The turn so far."""
        joined = {field: text.storable("".join(p)) for field, p in list(self._pieces.items())}
        extra: dict[str, Any] = {f: joined[f] for f in REASONING_FIELDS if f in joined}
        return ModelResponse(
            text=joined.get("text", ""),
            thinking=joined.get("thinking", ""),
            calls=self._finished_calls(),
            extra=extra | self._extra,
            finish=self.finish,
            blind=self.blind,
            usage=self.usage(),
        )

    def _add_sorted(self, pieces: Iterable[tuple[TextKind, str]]) -> None:
        for kind, piece in pieces:
            if kind == "retract":
                piece = "".join(self._pieces.pop("text", []))
                kind, self._untold = "thinking", []
                self._listener(Reset())
            elif kind == "release":
                thought = "".join(self._pieces.get("thinking", []))
                self._pieces["thinking"] = [thought.removesuffix(piece.removeprefix(OPEN))]
                kind = "text"
            self._pieces.setdefault(kind, []).append(piece)
            self._tell(TextDelta if kind == "text" else ThinkingDelta, piece)

    def _tell(self, kind: Callable[[str], Delta], piece: str) -> None:
        # An empty piece begins a call, and is told by itself.
        if not piece:
            self.flush()
        self._untold.append((kind, piece))
        self.has_begun = True
        if not piece:
            self.flush()

    def _add_reasoning(self, delta: dict[str, Any]) -> None:
        pieces = {f: delta[f] for f in REASONING_FIELDS if isinstance(delta.get(f), str)}
        for field, piece in pieces.items():
            self._pieces.setdefault(field, []).append(piece)
        for field in ("reasoning_details", "reasoning_items"):
            if delta.get(field):
                self._extra.setdefault(field, []).extend(delta[field])
        if delta.get("phase"):
            self._extra["phase"] = delta["phase"]
        details = delta.get("reasoning_details") or []
        # The same words may come under several names.
        described = "".join(d.get("text") or d.get("summary") or "" for d in details)
        if shown := next(
            filter(None, [*pieces.values(), described, _plain(delta.get("thinking"))]), ""
        ):
            self._written += text.token_fraction(shown)
            self.splitter.thinks_apart()
            self._pieces.setdefault("thinking", []).append(shown)
            self._tell(ThinkingDelta, shown)

    def _add_call(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        piece = ToolCall(id=fragment.get("id") or "", name=function.get("name") or "")
        piece.arguments = arguments
        call = self._continued(fragment.get("index"), piece)
        call.id, call.name = call.id or piece.id, call.name or piece.name
        call.arguments += piece.arguments
        self._written += text.token_fraction(piece.name + piece.arguments)
        if piece.arguments:
            self._tell(partial(ToolArgumentsDelta, call.name), piece.arguments)
        if "extra_content" in fragment:
            call.extra["extra_content"] = fragment["extra_content"]

    def _continued(self, index: int | None, piece: ToolCall) -> ToolCall:
        """The call that this piece belongs to, which may be a new one."""
        peers = [call for at, call in self._calls if index is None or at in (index, None)]
        same_id = [call for call in peers if piece.id and call.id == piece.id]
        last = (same_id or peers)[-1] if peers else None
        if last and not _begins_another(last, piece):
            return last
        call = ToolCall(name="" if piece.name or not last else last.name)
        self._calls.append((index, call))
        return call

    def _finished_calls(self) -> list[ToolCall]:
        seen = {""}
        for _, call in self._calls:
            if call.id in seen:
                call.id = "call_" + secrets.token_hex(12)
            seen.add(call.id)
            call.name = text.storable(call.name) or "unnamed"
            call.arguments = text.storable(call.arguments)
        return [call for _, call in self._calls]


def _begins_another(last: ToolCall, piece: ToolCall) -> bool:
    other_id = piece.id and last.id and piece.id != last.id
    if piece.name and last.name and (piece.name != last.name or other_id):
        return True
    # With no id or index to go by, a second object after a whole one is the only sign.
    if not (piece.arguments.lstrip().startswith("{") and last.arguments.rstrip().endswith("}")):
        return False
    try:
        last.parsed_arguments()
    except ValueError:
        return False
    return True


def _plain(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return content or ""
