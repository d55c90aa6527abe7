"""Tells thinking from the answer, where a server sends both as text with <think> tags.

Some chat templates put the opening tag in the prompt, so that only </think> is ever seen.
"""

import re
from collections.abc import Iterator
from typing import Literal

OPEN_TAG = "<think>"
CLOSE_TAG = "</think>"
# What changes the splitter's state: tags, and what begins and ends code.
MARKS = re.compile(r"(</?think>|`+|\n)")
# A closing tag in the middle of a sentence, or in quotation marks, is being talked about.
MENTION = re.compile(rf"[ \"'“‘(（「]{CLOSE_TAG}( [a-z]|[,.;:)\"'”’）」，。])")
# Models whose published templates open the tag themselves.
THINKS_FIRST_NAMES = re.compile(r"(?i)(?<![a-z0-9])(r1|qwq)(?![a-z0-9])|thinking")
# Code that opens with fewer backticks than this ends with its line.
FENCE_BACKTICKS = 3
MAX_HELD_BACKTICKS = 10

# "retract" says that all the text so far was thinking. "release" says that its piece, which was
# given as thinking, is text after all.
TextKind = Literal["text", "thinking", "retract", "release"]


class ThinkingSplitter:
    """Sorts the pieces of one reply. It holds back only what may be the start of a mark."""

    def __init__(self, starts_inside: bool = False) -> None:
        self._is_inside = starts_inside
        # Thinking that is the answer after all if no closing tag comes. None if there is no doubt.
        self._tentative: list[str] | None = [] if starts_inside else None
        self._unfinished_mark = ""
        self._leading_space = ""
        self._last_character = ""
        self._has_text = False
        self._has_thought = False
        self._has_open_tag = False
        # The backticks that opened the code which the text is in. A tag there is only text.
        self._code_opener = ""
        # Whether the reply began inside the tag, once that is known.
        self.began_inside: bool | None = None

    def feed(self, piece: str) -> Iterator[tuple[TextKind, str]]:
        """Sorts the next piece of the reply."""
        piece = self._unfinished_mark + piece
        self._unfinished_mark = ""
        if "<" in piece or "`" in piece:
            piece, self._unfinished_mark = _split_off_unfinished_mark(piece)
        elif not self._code_opener:
            yield from self._read_words(piece)
            return
        yield from self._read_marked(piece)

    def note_separate_thinking(self) -> None:
        """Notes that the server sends thinking in a field of its own."""
        if self._tentative == []:
            self._is_inside = False
            self._tentative = None
        self._has_thought = True

    def end(self, is_complete: bool) -> Iterator[tuple[TextKind, str]]:
        """Sorts the rest. What is in doubt stays thinking, unless the model came to its own end."""
        rest = self._unfinished_mark
        self._unfinished_mark = ""
        yield from self._read_marked(rest)
        if is_complete and self._tentative:
            answer = "".join(self._tentative)
            self._tentative = None
            self._is_inside = False
            self.began_inside = False
            yield "release", answer

    def _read_marked(self, piece: str) -> Iterator[tuple[TextKind, str]]:
        end = 0
        for part in filter(None, MARKS.split(piece)):
            end += len(part)
            if part in (OPEN_TAG, CLOSE_TAG):
                following = (piece[end : end + 2] + self._unfinished_mark)[:2]
                if not self._is_quoted(part, following):
                    yield from self._read_tag(part)
                    continue
            if not self._is_inside:
                self._track_code(part)
            yield from self._read_words(part)

    def _is_quoted(self, tag: str, following: str) -> bool:
        """Whether a tag is in code, or is only mentioned."""
        if self._code_opener:
            return True
        return not self._is_inside and bool(MENTION.match(self._last_character + tag + following))

    def _read_tag(self, tag: str) -> Iterator[tuple[TextKind, str]]:
        if tag == OPEN_TAG:
            return self._read_open_tag()
        return self._read_close_tag()

    def _read_open_tag(self) -> Iterator[tuple[TextKind, str]]:
        if not self._is_inside and self._has_text:
            self._tentative = [OPEN_TAG]
        elif self._tentative is not None and not "".join(self._tentative).strip():
            self._tentative = None
        elif self._tentative:
            yield from self._read_words(OPEN_TAG)
        self._is_inside = True
        self._has_open_tag = True

    def _read_close_tag(self) -> Iterator[tuple[TextKind, str]]:
        if not self._is_inside and self._has_text:
            if self._has_thought:
                yield "text", CLOSE_TAG
                return
            self._has_text = False
            yield "retract", ""
        if not self._has_thought:
            self.began_inside = not self._has_open_tag
        self._is_inside = False
        self._tentative = None
        self._has_thought = True

    def _read_words(self, words: str) -> Iterator[tuple[TextKind, str]]:
        kind: TextKind = "text"
        if self._is_inside:
            kind = "thinking"
            if self._tentative is not None and words:
                self._tentative.append(words)
        elif not self._has_text:
            if self._has_thought and self.began_inside is not None:
                words = words.lstrip()
            elif not words.strip():
                self._leading_space += words
                return
            else:
                words = self._leading_space + words
            self._has_text = bool(words)
        if words:
            self._last_character = words[-1]
            yield kind, words

    def _track_code(self, part: str) -> None:
        if part.startswith("`"):
            if not self._code_opener:
                self._code_opener = part
            elif len(part) >= len(self._code_opener):
                self._code_opener = ""
        elif part == "\n" and len(self._code_opener) < FENCE_BACKTICKS:
            self._code_opener = ""


def _split_off_unfinished_mark(piece: str) -> tuple[str, str]:
    """The piece in two: what can be sorted now, and what may be the start of a mark."""
    start = piece.rfind("<", -len(CLOSE_TAG) - 1)
    # What follows a closing tag says whether it is only mentioned.
    unfinished_tags = (OPEN_TAG[:-1], f"{CLOSE_TAG} ")
    is_tag_start = start >= 0 and any(tag.startswith(piece[start:]) for tag in unfinished_tags)
    if not is_tag_start:
        start = max(len(piece.rstrip("`")), len(piece) - MAX_HELD_BACKTICKS)
    return piece[:start], piece[start:]
