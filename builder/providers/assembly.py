"""Builds a turn from streamed chunks. Servers disagree on much of their form."""

import json
import secrets
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from typing import Any

from builder import text
from builder.providers.turns import Call, Turn, Usage

REASONING_FIELDS = ("reasoning_content", "reasoning")

# Told of what has arrived, at each `flush`: ("text", …), ("thinking", …), ("call NAME",
# arguments), or ("reset", "") before a retry.
Listener = Callable[[str, str], None]


class Assembly:
    def __init__(self, prompt_tokens: int, listener: Listener = lambda kind, piece: None) -> None:
        self._prompt_tokens = prompt_tokens
        self._listener = listener
        self.blind = False
        self.reset()

    def reset(self) -> None:
        self._pieces: dict[str, list[str]] = {}
        self._extra: dict[str, Any] = {}
        self._calls: list[tuple[int | None, Call]] = []
        self._usage: dict[str, Any] = {}
        self.finish = ""
        self.chunks, self.has_begun = 0, False
        self._untold: list[tuple[str, str]] = []
        self._listener("reset", "")

    def add(self, chunk: dict[str, Any]) -> None:
        self.chunks += 1
        self._usage = chunk.get("usage") or self._usage
        for choice in (chunk.get("choices") or [])[:1]:
            self.finish = choice.get("finish_reason") or self.finish
            # A server that cannot stream sends the whole message at once.
            delta = choice.get("delta") or choice.get("message") or {}
            self._add_reasoning(delta)
            if piece := _plain(delta.get("content")) or _plain(delta.get("refusal")):
                self._pieces.setdefault("text", []).append(piece)
                self._tell("text", piece)
            for fragment in delta.get("tool_calls") or []:
                self._add_call(fragment)

    def flush(self) -> None:
        untold, self._untold = self._untold, []
        for kind, pieces in groupby(untold, itemgetter(0)):
            self._listener(kind, "".join(piece for _, piece in pieces))

    def turn(self) -> Turn:
        """The turn so far."""
        joined = {field: text.storable("".join(p)) for field, p in list(self._pieces.items())}
        extra: dict[str, Any] = {f: joined[f] for f in REASONING_FIELDS if f in joined}
        turn = Turn(
            text=joined.get("text", ""),
            thinking=joined.get("thinking", ""),
            calls=self._finished_calls(),
            extra=extra | self._extra,
            finish=self.finish,
            blind=self.blind,
        )
        turn.usage = self._measure(turn)
        return turn

    def _tell(self, kind: str, piece: str) -> None:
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
            self._pieces.setdefault("thinking", []).append(shown)
            self._tell("thinking", shown)

    def _add_call(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        piece = Call(id=fragment.get("id") or "", name=function.get("name") or "")
        piece.arguments = arguments
        call = self._continued(fragment.get("index"), piece)
        call.id, call.name = call.id or piece.id, call.name or piece.name
        call.arguments += piece.arguments
        if piece.arguments:
            self._tell(f"call {call.name}", piece.arguments)
        if "extra_content" in fragment:
            call.extra["extra_content"] = fragment["extra_content"]

    def _continued(self, index: int | None, piece: Call) -> Call:
        """The call that this piece belongs to, which may be a new one."""
        peers = [call for at, call in self._calls if index is None or at in (index, None)]
        same_id = [call for call in peers if piece.id and call.id == piece.id]
        last = (same_id or peers)[-1] if peers else None
        if last and not _begins_another(last, piece):
            return last
        call = Call(name="" if piece.name or not last else last.name)
        self._calls.append((index, call))
        return call

    def _finished_calls(self) -> list[Call]:
        seen = {""}
        for _, call in self._calls:
            if call.id in seen:
                call.id = "call_" + secrets.token_hex(12)
            seen.add(call.id)
            call.name = text.storable(call.name) or "unnamed"
            call.arguments = text.storable(call.arguments)
        return [call for _, call in self._calls]

    def _measure(self, turn: Turn) -> Usage:
        prompt, completion = (self._usage.get(k) for k in ("prompt_tokens", "completion_tokens"))
        if isinstance(prompt, int) and isinstance(completion, int) and prompt > 0 <= completion:
            return Usage(prompt=prompt, completion=completion)
        written = turn.text + turn.thinking + "".join(c.name + c.arguments for c in turn.calls)
        return Usage(prompt=self._prompt_tokens, completion=text.tokens(written), estimated=True)


def _begins_another(last: Call, piece: Call) -> bool:
    other_id = piece.id and last.id and piece.id != last.id
    if piece.name and last.name and (piece.name != last.name or other_id):
        return True
    # With no id or index to go by, a second object after a whole one is the only sign.
    if not (piece.arguments.lstrip().startswith("{") and last.arguments.rstrip().endswith("}")):
        return False
    try:
        last.parsed()
    except ValueError:
        return False
    return True


def _plain(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return content or ""
