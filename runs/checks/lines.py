"""A check's lists as lines of text, for its form and its CSV file.

What is written reads back the same. A value that would not, such as one with a line break in a
list, is written as a JSON string. Any other quotation marks are part of their value.
"""

import json
import re
from collections.abc import Callable, Collection
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.gpts.checks import EarlierTurn, ExpectedCall

NO_CALLS = ("none", "无")
SPEAKER = re.compile(r"^(User|用户|GPT)[:：] ?", re.MULTILINE)
# Separates values in a CSV file's cell.
BAR = re.compile(r"[^\S\n]\|[^\S\n]")

# Reading takes longer with each line, so their number is bounded.
MAX_LINES = 1000

# Whether a value can be written as it is.
Fits = Callable[[str], bool]


def write_texts(texts: list[str]) -> str:
    return "\n".join(_written(text, _fits_on_a_line) for text in texts)


def read_texts(text: str) -> list[str]:
    return [_read(line.strip(), _fits_on_a_line) for line in text.split("\n") if line.strip()]


def write_calls(calls: list[ExpectedCall] | None) -> str:
    if calls == []:
        return NO_CALLS[0]
    lines = []
    for call in calls or []:
        name = call.name
        if not _fits_on_a_line(name) or re.search('[{"]', name) or name.lower() in NO_CALLS:
            name = _as_json(name)
        lines.append(f"{name} {_as_json(call.arguments)}" if call.arguments else name)
    return "\n".join(lines)


def read_calls(text: str) -> list[dict[str, Any]] | None:
    """The expected calls: None where any will do, and an empty list where none may be made."""
    text = text.strip()
    if text.lower() in NO_CALLS:
        return []
    calls: list[dict[str, Any]] = []
    while text:
        _check_count(len(calls))
        name, text = _take_quoted(text) or _take(r"[^{\n]*", text)
        arguments: dict[str, Any] = {}
        if text.lstrip().startswith("{"):
            taken = _take_json(text.lstrip())
            if not taken:
                raise ValidationError(_("Write the arguments as JSON, after the name."))
            arguments, text = taken
        if not name:
            raise ValidationError(_("Write the arguments as JSON, after the name."))
        calls.append({"name": name, "arguments": arguments})
        text = text.strip()
    return calls or None


def write_replies(replies: dict[str, str]) -> str:
    lines = []
    for name, reply in replies.items():
        # With quotation marks, a name is read rightly by a GPT that does not know it.
        if len(replies) > 1 or not re.fullmatch(r"[\w-]+", name):
            name = _as_json(name)
        lines.append(f"{name} {_written(reply, _fits_on_a_line)}".rstrip())
    return "\n".join(lines)


def read_replies(text: str, names: Collection[str]) -> dict[str, str]:
    """Replies by name. `names` are those that the GPT can call, which need no quotation marks."""
    replies: dict[str, str] = {}
    name = None
    text = text.strip()
    line_count = 0
    while text:
        _check_count(line_count)
        line_count += 1
        named = _take_quoted(text) or _take_known_name(text, names)
        if not named and name is not None and name in names:
            # The line names nothing, so the reply above it goes on.
            line, text = _take(".*", text)
            replies[name] += f"\n{line}"
        else:
            name, text = named or _take(r"\S+", text)
            replies[name], text = _take_reply(text)
        text = text.strip()
    return replies


def write_turns(turns: list[EarlierTurn]) -> str:
    lines = []
    for turn in turns:
        lines.append(f"User: {_written(turn.user, _fits_in_a_turn)}")
        lines.append(f"GPT: {_written(turn.assistant, _fits_in_a_turn)}")
    return "\n".join(lines)


def read_turns(text: str) -> list[dict[str, str]]:
    preamble, *parts = [part.strip() for part in SPEAKER.split(text)]
    is_gpt = [speaker == "GPT" for speaker in parts[::2]]
    if preamble or is_gpt != [False, True] * (len(is_gpt) // 2):
        raise ValidationError(_("Write “User:” and “GPT:” by turns, and end with “GPT:”."))
    texts = [_read(part, _fits_in_a_turn) for part in parts[1::2]]
    turns = zip(texts[::2], texts[1::2], strict=True)
    return [{"user": question, "assistant": answer} for question, answer in turns]


def _check_count(lines_read: int) -> None:
    if lines_read >= MAX_LINES:
        raise ValidationError(_("Give at most %(limit)s lines.") % {"limit": MAX_LINES})


def _fits_on_a_line(value: str) -> bool:
    return value == value.strip() and len(value.splitlines()) < 2 and not BAR.search(f" {value} ")


def _fits_in_a_turn(value: str) -> bool:
    return value == value.strip() and "\r" not in value and not SPEAKER.search(value)


def _written(value: str, fits: Fits) -> str:
    if fits(value) and _read(value, fits) == value:
        return value
    return _as_json(value)


def _read(text: str, fits: Fits) -> str:
    quoted = _take_quoted(text)
    if quoted:
        value, rest = quoted
        if not rest and _written(value, fits) != value:
            return value
    return text


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


# Each of these takes something from the start of a text, and returns it with the rest of the text.


def _take(pattern: str, text: str) -> tuple[str, str]:
    match = re.match(pattern, text)
    end = match.end() if match else 0
    return text[:end].strip(), text[end:]


def _take_json(text: str) -> tuple[Any, str] | None:
    try:
        value, end = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None
    return value, text[end:]


def _take_quoted(text: str) -> tuple[str, str] | None:
    if text.startswith('"'):
        return _take_json(text)
    return None


def _take_known_name(text: str, names: Collection[str]) -> tuple[str, str] | None:
    for name in sorted(names, key=len, reverse=True):
        if text.startswith(name) and not text[len(name) : len(name) + 1].strip():
            return name, text[len(name) :]
    return None


def _take_reply(text: str) -> tuple[str, str]:
    """The rest of the line or, if JSON starts there, of the line on which that ends."""
    text = text.lstrip(" \t")
    taken = _take_json(text) if text.startswith(("{", "[")) else None
    json_length = len(text) - len(taken[1]) if taken else 0
    line, line_break, rest = text[json_length:].partition("\n")
    reply = (text[:json_length] + line).strip()
    return _read(reply, _fits_on_a_line), line_break + rest
