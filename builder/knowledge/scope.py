"""What a search needs to know about a set of documents, kept in memory between searches."""

import threading
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from builder.knowledge.lookups import ids_with_term, make_lookup, stored_vocabulary
from builder.knowledge.models import Document, Index, first_passage_id
from builder.knowledge.ranking import editions
from builder.knowledge.ranking.file_names import FileNames

MAX_CACHE_BYTES = 256 * 2**20
MAX_SCOPES = 256
# Roughly what a `DocumentState` takes, with the terms of its name.
DOCUMENT_BYTES = 1200
# Long posting lists are slow to fetch, and are those of the words that every query has.
MIN_CACHED_POSTINGS = 1000
MAX_POSTINGS_BYTES = 32 * 2**20

_lock = threading.Lock()
# By their documents' ids, with the least recently used first.
_scopes: dict[frozenset[str], "Scope"] = {}


class DocumentState(NamedTuple):
    """What a scope depends on in one document. If any of it changes, the scope is made again."""

    document_id: str
    content_id: int
    epoch: int
    slot: int
    passage_count: int
    term_count: int
    is_embedded: bool
    name: str
    pages: int


class Scope:
    """The passages of a set of documents. A passage's position is its index in `ids`."""

    def __init__(self, states: list[DocumentState], space: str) -> None:
        self.states = states
        self.space = space
        # The value of `Index.changes` when `states` was last known to be current.
        self.changes = -1
        # Of the documents that share a content, the last one stands for it.
        contents = {state.content_id: state for state in states if state.passage_count}.values()
        # A file's number is its index here. Its passages start at its entry in `file_starts`.
        self.files = list(contents)
        self.file_starts = np.cumsum([0, *(state.passage_count for state in contents)])
        id_ranges = [
            first_passage_id(state.content_id, state.slot) + np.arange(state.passage_count)
            for state in contents
        ]
        # The empty range is for a scope with no passages, as numpy cannot join nothing.
        self.ids = np.concatenate([np.arange(0), *id_ranges])
        self.average_length = sum(state.term_count for state in contents) / max(len(self.ids), 1)
        embedded_content_ids = [state.content_id for state in contents if state.is_embedded]
        self.lookup = make_lookup(self.ids, embedded_content_ids, space)
        self.vocabulary = stored_vocabulary([int(ids[0]) for ids in id_ranges])
        self._postings: dict[str, NDArray[np.int32]] = {}
        # What `ranking` has found in these files so far, by their numbers.
        self.titles: dict[int, set[str]] = {}
        self.statements: dict[tuple[int, str, bool], list[int]] = {}

    @property
    def nbytes(self) -> int:
        document_bytes = DOCUMENT_BYTES * len(self.states)
        index_bytes = self.lookup.nbytes + self.vocabulary.nbytes + self._postings_bytes()
        return index_bytes + self.ids.nbytes + document_bytes

    @cached_property
    def file_names(self) -> FileNames:
        numbers = {state.content_id: number for number, state in enumerate(self.files)}
        named = [state for state in self.states if state.content_id in numbers]
        return FileNames((numbers[state.content_id], state.name) for state in named)

    @cached_property
    def series(self) -> list[dict[int, editions.Edition]]:
        return editions.series_in(state.name for state in self.files)

    def file_at(self, position: int) -> int:
        """The number of the file that a passage is in."""
        return int(self.file_starts.searchsorted(position, side="right")) - 1

    def positions_in(self, file: int) -> range:
        return range(self.file_starts[file], self.file_starts[file + 1])

    def position_of(self, passage_id: int) -> int:
        return int(self.ids.searchsorted(passage_id))

    def similarities(self, query: NDArray[np.float32]) -> NDArray[np.float32]:
        """The cosine of each passage to the query; NaN for one that has no vector."""
        return self.lookup.cosines(query / max(float(np.linalg.norm(query)), 1e-30))

    def postings(self, term: str) -> NDArray[np.int32]:
        """The positions of the passages that hold a term."""
        cached = self._postings.get(term)
        if cached is not None:
            return cached
        ids = ids_with_term(self.ids, term)
        positions = self.ids.searchsorted(ids)
        postings: NDArray[np.int32] = positions[self.ids[positions] == ids].astype(np.int32)
        if len(ids) >= MIN_CACHED_POSTINGS:
            if self._postings_bytes() > MAX_POSTINGS_BYTES:
                self._postings = {}
            self._postings[term] = postings
        return postings

    def _postings_bytes(self) -> int:
        # A copy, as another thread may be adding to them.
        return sum(postings.nbytes for postings in list(self._postings.values()))


def scope_of(document_ids: Collection[str], index: Index) -> Scope:
    """The scope of these documents, from the cache if none of them has changed."""
    key = frozenset(document_ids)
    scope = _scopes.get(key)
    if not scope or scope.changes != index.changes:
        states = _current_states(key)
        if not scope or scope.states != states or scope.space != index.space:
            scope = Scope(states, index.space)
        scope.changes = index.changes
    with _lock:
        _scopes.pop(key, None)
        _scopes[key] = scope
        while len(_scopes) > 1 and _is_cache_full():
            least_recent = next(iter(_scopes))
            del _scopes[least_recent]
    return scope


def _current_states(document_ids: Collection[str]) -> list[DocumentState]:
    documents = Document.objects.filter(pk__in=document_ids).order_by("content", "-created_at")
    rows = documents.values_list(
        "pk",
        "content",
        "content__epoch",
        "content__slot",
        "content__passage_count",
        "content__term_count",
        "content__vector_count",
        "name",
        "content__pages",
    )
    return [
        DocumentState(
            pk, content_id, epoch, slot, passages, terms, vectors == passages, name, pages
        )
        for pk, content_id, epoch, slot, passages, terms, vectors, name, pages in rows
    ]


def _is_cache_full() -> bool:
    if len(_scopes) > MAX_SCOPES:
        return True
    return sum(scope.nbytes for scope in _scopes.values()) > MAX_CACHE_BYTES
