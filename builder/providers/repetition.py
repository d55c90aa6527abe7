"""Notices when a model has fallen into writing the same thing over and over."""

import re
from dataclasses import dataclass

MIN_REPEATS = 3
MAX_PERIOD = 2000
# The end of the text, which is looked for earlier in it.
PROBE_LENGTH = 24
# A list that repeats one item still counts on.
LIST_NUMBER = re.compile(r"(?m)^\d{1,4}(?=[.)、])")
LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class Tolerance:
    """How much repetition is a fault."""

    # The characters that must all be repeats.
    span: int
    # A repeated piece that is shorter than this is let be.
    min_period: int


# Small models loop often, and each token takes a while.
STRICT = Tolerance(span=200, min_period=1)
# A large model that repeats a word or a line has probably been asked to.
LENIENT = Tolerance(span=8000, min_period=20)


class RepetitionWatch:
    """Watches the end of a text as it is written."""

    def __init__(self, tolerance: Tolerance) -> None:
        self._tolerance = tolerance
        self._tail = ""
        self._unchecked_count = 0
        # Once the text repeats itself: how many of its last characters say nothing new.
        self.surplus = 0

    def feed(self, piece: str) -> None:
        self._tail += piece
        self._unchecked_count += len(piece)
        span = self._tolerance.span
        if self._unchecked_count >= span // 4:
            self._unchecked_count = 0
            self._tail = self._tail[-(2 * span + MIN_REPEATS * MAX_PERIOD) :]
            self.surplus = _surplus(self._tail, self._tolerance)


def _surplus(text: str, tolerance: Tolerance) -> int:
    """The length of the repeats with which a text ends, after their first time; or 0."""
    text = LIST_NUMBER.sub(lambda number: "#" * len(number[0]), text)
    period = _period(text, tolerance.span)
    if period < tolerance.min_period or not LETTER.search(text[-period:]):
        return 0
    start = len(text) - period
    while start and text[start - 1] == text[start - 1 + period]:
        start -= 1
    return len(text) - start - period


def _period(text: str, span: int) -> int:
    """The length of the shortest piece that is repeated all through a text's end; or 0."""
    probe = text[-PROBE_LENGTH:]
    position = len(text) - len(probe)
    while True:
        position = text.rfind(probe, 0, position + len(probe) - 1)
        period = len(text) - len(probe) - position
        length = max(span, MIN_REPEATS * period)
        if position < 0 or period > MAX_PERIOD or length > len(text):
            return 0
        if text.endswith(text[-length:-period]):
            return period
