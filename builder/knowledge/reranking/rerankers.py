"""Scores a search's best passages again, within a time budget, with what the admin chose.

Both rerankers have the same three members:

- `recent` holds the scores that it has given of late.
- `score(query, texts, deadline)` adds as many to those as it can, from the first text on. It
  returns by the deadline, and raises nothing for a fault of the model or the server.
- `as_logits(scores)` puts its scores on the one scale.
"""

import threading
import time
from functools import lru_cache

from builder.knowledge.models import Index, Passage
from builder.knowledge.reranking import downloads
from builder.knowledge.reranking.built_in import MODEL, BuiltInReranker
from builder.knowledge.reranking.server import ServerReranker
from builder.lib.text import storable, tokens, truncate_to_tokens
from builder.providers.errors import ModelError

BUDGET_SECONDS = 0.7
# Many rerankers read 512 tokens in all, and a passage needs most of those.
MAX_QUERY_TOKENS = 128

# One of each in a process, as they hold the loaded model and what was learned of the server.
_lock = threading.Lock()
_built_in = lru_cache(maxsize=1)(BuiltInReranker)
_on_server = lru_cache(maxsize=1)(ServerReranker)


def scores(index: Index, query: str, texts: list[str]) -> list[float]:
    """How well each of the first texts answers the query, for as many as the budget allows.

    The scores are logits: higher is better, and 0 is even odds. There are none if no reranker
    is chosen, or if it is missing, busy, slow or broken.
    """
    deadline = time.monotonic() + BUDGET_SECONDS
    reranker = chosen(index)
    query = _abridged(storable(query).strip())
    if not reranker or not query:
        return []
    unscored = [text for text in dict.fromkeys(texts) if reranker.recent.get(query, text) is None]
    if unscored:
        reranker.score(query, unscored, deadline)
    found = []
    for text in texts:
        score = reranker.recent.get(query, text)
        if score is None:
            break
        found.append(score)
    return reranker.as_logits(found)


def chosen(index: Index) -> BuiltInReranker | ServerReranker | None:
    """The reranker that the admin chose, or None if there is none that can be called."""
    if index.reranker_source == Index.Reranker.BUILT_IN:
        with _lock:
            reranker = _built_in(MODEL.folder)
            reranker.resume(index.reranker_restarts)
            return reranker
    if index.reranker_source != Index.Reranker.SERVER:
        return None
    try:
        endpoint = index.reranker_endpoint()
    except ModelError:
        return None
    with _lock:
        return _on_server(endpoint, index.reranker_model, index.reranker_restarts)


def warm_up() -> None:
    """Begins to load the built-in model if there are files to search, to spare the first search."""
    if not MODEL.folder.exists():
        return
    reranker = chosen(Index.get())
    if isinstance(reranker, BuiltInReranker) and Passage.objects.exists():
        reranker.load()


def wait_until_ready() -> str:
    """For a command: downloads and loads the built-in model, if it is the one that is chosen.

    Returns why it cannot be used, or an empty string.
    """
    problem = downloads.finish()
    reranker = chosen(Index.get())
    if problem or not isinstance(reranker, BuiltInReranker):
        return problem
    return str(reranker.load().exception() or "")


def _abridged(query: str) -> str:
    """A long query's start and end, as the question comes before or after what was pasted."""
    if tokens(query) <= MAX_QUERY_TOKENS:
        return query
    start = truncate_to_tokens(query, MAX_QUERY_TOKENS // 2)
    end = truncate_to_tokens(query[::-1], MAX_QUERY_TOKENS // 2)[::-1]
    return f"{start} {end}"
