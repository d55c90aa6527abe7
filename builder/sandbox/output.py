"""What a sandbox's process prints while it runs one piece of code."""

import codecs
import secrets
from collections.abc import Callable

# Of longer output, this much of the start and this much of the end are kept.
KEPT_CHARACTERS = 10_000


class OutputReader:
    """Splits what comes from the process into its text and the mark at the end.

    `on_text` is given the start of the text, piece by piece as it arrives.
    """

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.mark = f"\0{secrets.token_hex(8)}"
        # The bytes that have come so far.
        self.size = 0
        # The character after the mark, once it has come: "1" if the code succeeded.
        self.verdict = ""
        self._on_text = on_text
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        # The end of what has come, if it may be the start of the mark.
        self._pending = ""
        self._head = ""
        self._tail = ""
        self._is_truncated = False

    def add(self, data: bytes) -> None:
        self.size += len(data)
        text = self._take_mark(self._pending + self._decoder.decode(data))
        room = KEPT_CHARACTERS - len(self._head)
        for_head = text[:room]
        if for_head:
            self._head += for_head
            self._on_text(for_head)
        self._tail += text[room:]
        if len(self._tail) > KEPT_CHARACTERS:
            self._tail = self._tail[-KEPT_CHARACTERS:]
            self._is_truncated = True

    @property
    def text(self) -> str:
        gap = "\n[Output was left out here.]\n" if self._is_truncated else ""
        return (self._head + gap + self._tail).replace("\0", "")

    def _take_mark(self, text: str) -> str:
        """The text before the mark, or before what may turn out to be the mark."""
        self._pending = ""
        before, _, after = text.partition(self.mark)
        if after:
            self.verdict = after[0]
            return before
        mark_start = text.rfind("\0", -len(self.mark))
        if mark_start < 0:
            return text
        self._pending = text[mark_start:]
        return text[:mark_start]
