"""The scores of the last few minutes, as a model often searches again for what it just did."""

import hashlib
import threading
import time
from collections import OrderedDict

MAX_SCORES = 5000
# A server can put another model behind the same name.
KEEP_SECONDS = 600


class RecentScores:
    """One reranker's scores by query and passage. It keeps no text."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # Each score, with the time at which it expires.
        self._scores: OrderedDict[bytes, tuple[float, float]] = OrderedDict()

    def get(self, query: str, text: str) -> float | None:
        score, expires_at = self._scores.get(_key(query, text), (None, 0))
        return score if time.monotonic() < expires_at else None

    def add(self, query: str, text: str, score: float) -> None:
        key = _key(query, text)
        with self._lock:
            self._scores[key] = (score, time.monotonic() + KEEP_SECONDS)
            self._scores.move_to_end(key)
            if len(self._scores) > MAX_SCORES:
                self._scores.popitem(last=False)

    def clear(self) -> None:
        with self._lock:
            self._scores.clear()


def _key(query: str, text: str) -> bytes:
    return hashlib.blake2b(f"{len(query)} {query}{text}".encode(), digest_size=16).digest()
