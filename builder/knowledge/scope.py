"""What a search needs to know about a set of documents, kept in memory between searches."""

import threading
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from builder.knowledge.lookups import lookup
from builder.knowledge.models import POSITION_BITS, Document, Index

CACHE_BYTES = 256 * 2**20
MAX_SCOPES = 256
# Long lists of passages are slow to fetch, and are those of the words that every query has.
LONG_LIST = 1000
LIST_BYTES = 32 * 2**20
STATE = ("pk", "content", "content__epoch", "content__passage_count", "content__term_count")

_lock = threading.Lock()
_scopes: dict[frozenset[str], "Scope"] = {}


class Scope:
    """Its passages are numbered from 0, in the order of their ids."""

    def __init__(self, state: list[tuple[Any, ...]], space: str) -> None:
        self.state, self.space, self.changes = state, space, -1
        read = {row[1]: row for row in state if row[3]}
        self.documents: dict[int, str] = {content: row[0] for content, row in read.items()}
        self.ids = np.concatenate(
            [np.arange(0), *((pk << POSITION_BITS) + np.arange(row[3]) for pk, row in read.items())]
        )
        self.average_length = sum(row[4] for row in read.values()) / max(len(self.ids), 1)
        self._lists: dict[str, NDArray[np.int32]] = {}
        self.lookup = lookup(self.ids, [content for content, row in read.items() if row[5]], space)

    @property
    def size(self) -> int:
        lists = sum(found.nbytes for found in list(self._lists.values()))
        return self.lookup.nbytes + self.ids.nbytes + 400 * len(self.state) + lists

    def similarities(self, query: NDArray[np.float32]) -> NDArray[np.float32]:
        """The cosine of each passage to the query; NaN for one that has no vector."""
        return self.lookup.cosines(query / max(float(np.linalg.norm(query)), 1e-30))

    def holding(self, term: str) -> NDArray[np.int32]:
        """The numbers of the passages that hold a term."""
        if (known := self._lists.get(term)) is not None:
            return known
        ids = self.lookup.holding(term)
        at = self.ids.searchsorted(ids)
        found: NDArray[np.int32] = at[self.ids[at] == ids].astype(np.int32)
        if len(ids) >= LONG_LIST:
            if sum(kept.nbytes for kept in list(self._lists.values())) > LIST_BYTES:
                self._lists = {}
            self._lists[term] = found
        return found


def scope_of(document_ids: Collection[str], index: Index) -> Scope:
    key = frozenset(document_ids)
    scope = _scopes.get(key)
    if not scope or scope.changes != index.changes:
        rows = Document.objects.filter(pk__in=key).order_by("content", "-created_at")
        state = [
            (*row[:5], row[5] == row[3])
            for row in rows.values_list(*STATE, "content__vector_count")
        ]
        if not scope or (scope.state, scope.space) != (state, index.space):
            scope = Scope(state, index.space)
        scope.changes = index.changes
    with _lock:
        _scopes.pop(key, None)
        _scopes[key] = scope
        while len(_scopes) > 1 and (
            len(_scopes) > MAX_SCOPES or sum(s.size for s in _scopes.values()) > CACHE_BYTES
        ):
            del _scopes[next(iter(_scopes))]
    return scope
