"""The two questions that a search asks, as each database answers them best."""

import json
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from builder.knowledge.models import Vectors
from builder.lib import database, sql

Ids = NDArray[np.int64]
Floats = NDArray[np.float32]


class Lookup(Protocol):
    """Over the passages with these `ids`, which are in order."""

    # Of the vectors; 0 if there are none.
    dimensions: int
    nbytes: int

    def holding(self, term: str) -> Ids:
        """The ids of the passages that hold a term, and maybe of others in between."""

    def cosines(self, unit: Floats) -> Floats:
        """One for each passage; NaN for one that has no vector."""


def lookup(ids: Ids, embedded: list[int], space: str) -> Lookup:
    return (PostgreSQLLookup if database.is_postgresql() else SQLiteLookup)(ids, embedded, space)


class SQLiteLookup:
    """FTS5, and a matrix in memory."""

    def __init__(self, ids: Ids, embedded: list[int], space: str) -> None:
        self._ids, self._vectors = ids, np.zeros((0, 0), np.int8)
        # One over the length of each vector; 0 for a passage that has none yet.
        self._scales = np.zeros(len(ids), np.float32)
        blocks = Vectors.objects.filter(content__in=embedded, space=space)
        for first, count, data in blocks.values_list("pk", "count", "data").iterator(100):
            block = np.frombuffer(data, np.int8).reshape(count, -1)
            if not self._vectors.size:
                self._vectors = np.zeros((len(ids), block.shape[1]), np.int8)
            at = int(ids.searchsorted(first))
            # Its file may have been read again since the ids were.
            if ids[at + count - 1 : at + count].tolist() == [first + count - 1]:
                self._vectors[at : at + count] = block
                self._scales[at : at + count] = 1 / np.linalg.norm(block, axis=1).clip(1)
        self.dimensions = self._vectors.shape[1]
        self.nbytes = self._vectors.nbytes + self._scales.nbytes

    def holding(self, term: str) -> Ids:
        [(found,)] = sql.run(
            "SELECT group_concat(rowid) FROM knowledge_terms "
            "WHERE knowledge_terms MATCH %s AND rowid BETWEEN %s AND %s",
            # A term holds no quotation mark, so this is always one plain word.
            f'"{term}"',
            int(self._ids[0]),
            int(self._ids[-1]),
        )
        return np.fromstring(found or "", dtype=np.int64, sep=",")

    def cosines(self, unit: Floats) -> Floats:
        products = np.einsum("ij,j->i", self._vectors, unit)
        return np.where(self._scales > 0, products * self._scales, np.nan).astype(np.float32)


class PostgreSQLLookup:
    """Its own full-text index, and an exact scan by pgvector."""

    nbytes = 0

    def __init__(self, ids: Ids, embedded: list[int], space: str) -> None:
        self._ids, self._embedded = ids, embedded
        block = Vectors.objects.filter(content__in=embedded, space=space).first()
        self.dimensions = len(block.data) // block.count if block else 0

    def holding(self, term: str) -> Ids:
        [(found,)] = sql.run(
            "SELECT string_agg(int8send(id), '') FROM knowledge_passage "
            "WHERE lexemes @@ %s::tsquery AND id BETWEEN %s AND %s",
            f"'{term}'",
            int(self._ids[0]),
            int(self._ids[-1]),
        )
        return np.frombuffer(found or b"", ">i8").astype(np.int64)

    def cosines(self, unit: Floats) -> Floats:
        [(packed,)] = sql.run(
            "SELECT string_agg(int8send(id) || float4send((embedding <=> %s::halfvec)::real), '') "
            "FROM knowledge_embedding WHERE content_id = ANY(%s) AND vector_dims(embedding) = %s",
            json.dumps(unit.tolist()),
            self._embedded,
            len(unit),
        )
        rows = np.frombuffer(packed or b"", [("id", ">i8"), ("distance", ">f4")])
        at = self._ids.searchsorted(rows["id"]).clip(max=len(self._ids) - 1)
        cosines, ours = np.full(len(self._ids), np.nan, np.float32), self._ids[at] == rows["id"]
        cosines[at[ours]] = 1 - rows["distance"][ours]
        return cosines
