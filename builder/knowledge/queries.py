"""All of the knowledge base's hand-written SQL: what the ORM cannot ask of the search indexes.

The indexes are made by `migrations/0002_index.py`. Each query packs its answer into one value,
which numpy reads much faster than Python would read rows.
"""

import json

import numpy as np
from numpy.typing import NDArray

from builder.lib import sql

PassageIds = NDArray[np.int64]


def sqlite_passages_with_term(term: str, first_id: int, last_id: int) -> PassageIds:
    [(ids,)] = sql.run(
        "SELECT group_concat(rowid) FROM knowledge_terms "
        "WHERE knowledge_terms MATCH %s AND rowid BETWEEN %s AND %s",
        # A term holds no quotation mark, so this is always one plain word.
        f'"{term}"',
        first_id,
        last_id,
    )
    return np.fromstring(ids or "", dtype=np.int64, sep=",")


def sqlite_merge_term_index() -> None:
    """Rewrites the full-text index as one segment, which drops the terms of deleted passages."""
    sql.run("INSERT INTO knowledge_terms (knowledge_terms) VALUES ('optimize')")


def postgresql_passages_with_term(term: str, first_id: int, last_id: int) -> PassageIds:
    [(ids,)] = sql.run(
        "SELECT string_agg(int8send(id), '') FROM knowledge_passage "
        "WHERE lexemes @@ %s::tsquery AND id BETWEEN %s AND %s",
        f"'{term}'",
        first_id,
        last_id,
    )
    return np.frombuffer(ids or b"", ">i8").astype(np.int64)


def postgresql_cosine_distances(
    vector: NDArray[np.float32], content_ids: list[int]
) -> tuple[PassageIds, NDArray[np.float32]]:
    """The ids of these files' embedded passages, and the distance of each from `vector`."""
    [(packed,)] = sql.run(
        "SELECT string_agg(int8send(id) || float4send((embedding <=> %s::halfvec)::real), '') "
        "FROM knowledge_embedding WHERE content_id = ANY(%s) AND vector_dims(embedding) = %s",
        json.dumps(vector.tolist()),
        content_ids,
        len(vector),
    )
    rows = np.frombuffer(packed or b"", [("id", ">i8"), ("distance", ">f4")])
    return rows["id"], rows["distance"]
