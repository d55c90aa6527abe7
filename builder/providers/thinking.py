"""Tells thinking from the answer, where a server sends both as text with <think> tags.

Some chat templates put the opening tag in the prompt, so that only </think> is ever seen.
"""

import re
from collections.abc import Iterator
from typing import Literal

OPEN, CLOSE = "<think>", "</think>"
MARKS = re.compile(r"(</?think>|`+|\n)")
# A closing tag in the middle of a sentence, or in quotation marks, is being talked about.
MENTION = re.compile(rf"[ \"'“‘(（「]{CLOSE}( [a-z]|[,.;:)\"'”’）」，。])")
# Models whose published templates open the tag themselves.
NAMES = re.compile(r"(?i)(?<![a-z0-9])(r1|qwq)(?![a-z0-9])|thinking")

# "retract" says that all the text so far was thinking. "release" says that its piece, which was
# given as thinking, is text after all.
TextKind = Literal["text", "thinking", "retract", "release"]


class ThinkingSplitter:
    """Sorts the pieces of one reply. It holds back only what may be the start of a tag."""

    def __init__(self, starts_inside: bool = False) -> None:
        self._is_inside = starts_inside
        # Thinking that is the answer after all, if no closing tag comes.
        self._doubtful: list[str] | None = [] if starts_inside else None
        # What may be the start of a mark, and the white space that a reply starts with.
        self._waiting = self._indent = ""
        self._last = ""
        self._has_text = self._has_thought = self._has_opened = False
        # The backticks that opened the code which the text is in. A tag there is only text.
        self._code = ""
        # Whether the reply began inside the tag, once that is known.
        self.began_inside: bool | None = None

    def feed(self, piece: str) -> Iterator[tuple[TextKind, str]]:
        piece, self._waiting = self._waiting + piece, ""
        if "<" in piece or "`" in piece:
            piece, self._waiting = _without_unfinished_mark(piece)
        elif not self._code:
            yield from self._words(piece)
            return
        yield from self._sort(piece)

    def _sort(self, piece: str) -> Iterator[tuple[TextKind, str]]:
        end = 0
        for part in filter(None, MARKS.split(piece)):
            end += len(part)
            around = self._last + part + (piece[end : end + 2] + self._waiting)[:2]
            is_text = self._code or (not self._is_inside and MENTION.match(around))
            if part in (OPEN, CLOSE) and not is_text:
                yield from self._tag(part)
                continue
            if not self._is_inside:
                self._follow_code(part)
            yield from self._words(part)

    def thinks_apart(self) -> None:
        """Notes that the server sends thinking in a field of its own."""
        if self._doubtful == []:
            self._is_inside, self._doubtful = False, None
        self._has_thought = True

    def end(self, is_whole: bool) -> Iterator[tuple[TextKind, str]]:
        """The rest. What is in doubt stays thinking, unless the model came to its own end."""
        waiting, self._waiting = self._waiting, ""
        yield from self._sort(waiting)
        if is_whole and self._doubtful:
            doubtful, self._doubtful = self._doubtful, None
            self._is_inside, self.began_inside = False, False
            yield "release", "".join(doubtful)

    def _tag(self, tag: str) -> Iterator[tuple[TextKind, str]]:
        if tag == OPEN:
            if not self._is_inside and self._has_text:
                self._doubtful = [OPEN]
            elif self._doubtful is not None and not "".join(self._doubtful).strip():
                self._doubtful = None
            elif self._doubtful:
                yield from self._words(tag)
            self._is_inside = self._has_opened = True
            return
        if not self._is_inside and self._has_text:
            if self._has_thought:
                yield "text", tag
                return
            self._has_text = False
            yield "retract", ""
        if not self._has_thought:
            self.began_inside = not self._has_opened
        self._is_inside, self._doubtful, self._has_thought = False, None, True

    def _words(self, words: str) -> Iterator[tuple[TextKind, str]]:
        if self._is_inside:
            if self._doubtful is not None and words:
                self._doubtful.append(words)
        elif not self._has_text:
            if self._has_thought and self.began_inside is not None:
                words = words.lstrip()
            elif not words.strip():
                self._indent += words
                return
            else:
                words = self._indent + words
            self._has_text = bool(words)
        if words:
            self._last = words[-1]
            yield "thinking" if self._is_inside else "text", words

    def _follow_code(self, part: str) -> None:
        if part.startswith("`"):
            if not self._code:
                self._code = part
            elif len(part) >= len(self._code):
                self._code = ""
        elif part == "\n" and len(self._code) < 3:
            self._code = ""


def _without_unfinished_mark(piece: str) -> tuple[str, str]:
    at = piece.rfind("<", -len(CLOSE) - 1)
    # What follows a closing tag says whether it is only mentioned.
    is_tag_start = at >= 0 and any(tag.startswith(piece[at:]) for tag in (OPEN[:-1], f"{CLOSE} "))
    if not is_tag_start:
        at = max(len(piece.rstrip("`")), len(piece) - 10)
    return piece[:at], piece[at:]
