"""The questions that a search asks, as each database answers them best."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from builder.knowledge import queries
from builder.knowledge.matching.vocabulary import Vocabulary
from builder.knowledge.matching.words import TextWords
from builder.knowledge.models import Vectors, Wordlist
from builder.knowledge.queries import PassageIds
from builder.lib import database

Floats = NDArray[np.float32]
# As floats, this many vectors stay in the processor's cache.
ROWS_AT_ONCE = 1024
# pgvector takes ten times as long as a matrix does. Up to here, that is only a few milliseconds.
MAX_PGVECTOR_PASSAGES = 10_000


class Lookup(Protocol):
    """Compares a vector with those of a fixed list of passages."""

    # The length of the vectors; 0 if there are none.
    dimensions: int
    # The memory that it takes.
    nbytes: int

    def cosines(self, unit_vector: Floats) -> Floats:
        """The cosine of each passage to a vector; NaN for a passage that has no vector."""


def make_lookup(ids: PassageIds, embedded_content_ids: list[int], space: str) -> Lookup:
    """This database's lookup over the passages with these `ids`, which are in order."""
    if database.is_postgresql() and len(ids) <= MAX_PGVECTOR_PASSAGES:
        return PostgreSQLLookup(ids, embedded_content_ids, space)
    return MatrixLookup(ids, embedded_content_ids, space)


def ids_with_term(ids: PassageIds, term: str) -> PassageIds:
    """The ids of those passages that hold a term, and maybe of others in between."""
    first_id, last_id = int(ids[0]), int(ids[-1])
    if database.is_postgresql():
        return queries.postgresql_passages_with_term(term, first_id, last_id)
    return queries.sqlite_passages_with_term(term, first_id, last_id)


def stored_vocabulary(first_passage_ids: list[int]) -> Vocabulary:
    """The vocabulary of the readings that start with these passages."""
    wordlists = Wordlist.objects.filter(pk__in=first_passage_ids).order_by("pk")
    return Vocabulary(map(TextWords._make, wordlists.values_list(*TextWords._fields).iterator(100)))


class MatrixLookup:
    """A lookup by a matrix in memory."""

    def __init__(self, ids: PassageIds, embedded_content_ids: list[int], space: str) -> None:
        self._vectors = np.zeros((0, 0), np.int8)
        # One over the length of each vector; 0 for a passage that has none yet.
        self._scales = np.zeros(len(ids), np.float32)
        blocks = Vectors.objects.filter(content__in=embedded_content_ids, space=space)
        for first_id, count, data in blocks.values_list("pk", "count", "data").iterator(100):
            block = np.frombuffer(data, np.int8).reshape(count, -1)
            if not self._vectors.size:
                self._vectors = np.zeros((len(ids), block.shape[1]), np.int8)
            start = int(ids.searchsorted(first_id))
            end = start + count
            # The block may be of another reading of its file than the ids are.
            if end <= len(ids) and ids[end - 1] == first_id + count - 1:
                self._vectors[start:end] = block
                self._scales[start:end] = 1 / np.linalg.norm(block, axis=1).clip(1)
        self.dimensions = self._vectors.shape[1]
        self.nbytes = self._vectors.nbytes + self._scales.nbytes

    def cosines(self, unit_vector: Floats) -> Floats:
        starts = range(0, len(self._vectors), ROWS_AT_ONCE)
        blocks = (self._vectors[start : start + ROWS_AT_ONCE] for start in starts)
        products = np.concatenate([block.astype(np.float32) @ unit_vector for block in blocks])
        return np.where(self._scales > 0, products * self._scales, np.nan).astype(np.float32)


class PostgreSQLLookup:
    """A lookup by an exact scan with pgvector."""

    nbytes = 0

    def __init__(self, ids: PassageIds, embedded_content_ids: list[int], space: str) -> None:
        self._ids = ids
        self._embedded_content_ids = embedded_content_ids
        block = Vectors.objects.filter(content__in=embedded_content_ids, space=space).first()
        self.dimensions = block.dimensions if block else 0

    def cosines(self, unit_vector: Floats) -> Floats:
        ids, distances = queries.postgresql_cosine_distances(
            unit_vector, self._embedded_content_ids
        )
        positions = self._ids.searchsorted(ids).clip(max=len(self._ids) - 1)
        in_scope = self._ids[positions] == ids
        cosines = np.full(len(self._ids), np.nan, np.float32)
        cosines[positions[in_scope]] = 1 - distances[in_scope]
        return cosines
