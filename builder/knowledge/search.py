"""Keyword search. Every statistic comes from the documents in scope, so that nobody else's files
can move a ranking; the database only says which passages hold a term."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from builder.knowledge.models import POSITION_BITS, Content, Document, Passage
from builder.knowledge.terms import terms

CANDIDATES = 200
MOST_TERMS = 200
K1, B = 1.2, 0.75


@dataclass(frozen=True)
class Hit:
    document: Document
    passage: Passage


def search(document_ids: Collection[str], query: str, limit: int = 5) -> list[Hit]:
    ready = Document.objects.filter(pk__in=document_ids, content__status=Content.Status.READY)
    documents = {d.content_id: d for d in ready.select_related("content")}
    wanted = list(dict.fromkeys(terms(query)))[:MOST_TERMS]
    if not documents or not wanted:
        return []
    total = sum(d.content.passage_count for d in documents.values())
    average = sum(d.content.term_count for d in documents.values()) / total
    scope = np.array(list(documents))
    postings = {term: _holding(term, scope) for term in wanted}
    idf = {t: math.log(1 + (total - len(p) + 0.5) / (len(p) + 0.5)) for t, p in postings.items()}
    passages = Passage.objects.filter(pk__in=_candidates(postings, idf)).order_by("pk")
    best = sorted(passages, key=lambda passage: -_bm25(passage, idf, average))[:limit]
    return [Hit(documents[passage.content_id], passage) for passage in best]


def _holding(term: str, scope: NDArray[np.int64]) -> NDArray[np.int64]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT group_concat(rowid) FROM knowledge_index WHERE knowledge_index MATCH %s",
            # A term holds no quotation mark, so this is always one plain word to FTS5.
            [f'"{term}"'],
        )
        ids = np.fromstring(cursor.fetchone()[0] or "", dtype=np.int64, sep=",")
    return ids[np.isin(ids >> POSITION_BITS, scope)]


def _candidates(postings: dict[str, NDArray[np.int64]], idf: dict[str, float]) -> list[int]:
    """The passages that hold the most, and the rarest, of the terms."""
    ids, positions = np.unique(np.concatenate(list(postings.values())), return_inverse=True)
    weights = np.repeat([idf[term] for term in postings], [len(p) for p in postings.values()])
    order = np.argsort(-np.bincount(positions, weights), kind="stable")
    return [int(pk) for pk in ids[order[:CANDIDATES]]]


def _bm25(passage: Passage, idf: dict[str, float], average: float) -> float:
    counts = Counter(passage.terms.split())
    damping = K1 * (1 - B + B * counts.total() / average)
    return sum(weight * counts[t] * (K1 + 1) / (counts[t] + damping) for t, weight in idf.items())
