"""Hybrid search: BM25 over keywords, blended with the nearest vectors.

Every statistic comes from the documents in scope, so that nobody else's files can move a ranking.
The database only says which passages hold a term.
"""

import logging
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from builder.knowledge.embedding import embedders
from builder.knowledge.models import Document, Index, Passage
from builder.knowledge.reranking import rerankers
from builder.knowledge.scope import Scope, scope_of
from builder.knowledge.search_terms import UNSPACED_MARK, is_unspaced, terms
from builder.providers.errors import ModelError

logger = logging.getLogger(__name__)

MAX_QUERY_LENGTH = 2000
MAX_TERMS = 200
# How many passages each half of the search puts up for ranking.
KEYWORD_CANDIDATES = 150
MEANING_CANDIDATES = 50
BM25_K1 = 1.2
BM25_B = 0.75
MEANING_WEIGHT = 0.25
# One Chinese character says much less than a pair.
CHARACTER_WEIGHT = 0.3
MAX_IDENTIFIERS = 10
# An identifier that more passages hold, as they may COVID-19, is just a word.
MAX_IDENTIFIER_PASSAGES = 3


@dataclass(frozen=True)
class Hit:
    """A passage that a search found, and which halves of the search found it."""

    document: Document
    passage: Passage
    score: float
    by_keyword: bool
    by_meaning: bool
    # The other passages of the same page or section that match well, with the best first.
    others: tuple[Passage, ...] = ()
    # False if it is only the nearest of passages that have nothing to do with the query.
    is_relevant: bool = True

    @property
    def share(self) -> float:
        """The score, clamped between 0 and 1."""
        return min(max(float(self.score), 0), 1)

    @property
    def page(self) -> int:
        return self.document.content.page_of(self.passage)


@dataclass(slots=True)
class ScoredPassage:
    """A candidate for a hit, before its text and its document are loaded."""

    passage_id: int
    score: float
    by_keyword: bool
    by_meaning: bool
    # How many of the query's identifiers it holds. This counts before the score.
    identifier_count: int


def search(document_ids: Collection[str], query: str, limit: int = 5) -> list[Hit]:
    """The passages of these documents that answer a query best, with the best first."""
    index = Index.get()
    scope = scope_of(document_ids, index)
    query = query[:MAX_QUERY_LENGTH]
    query_terms = list(dict.fromkeys(terms(query)))[:MAX_TERMS]
    if not len(scope.ids) or not query_terms:
        return []
    idf, keyword_ids = _keyword_candidates(scope, query_terms)
    meaning_scores = _meaning_scores(scope, index, query)
    meaning_weight = MEANING_WEIGHT if meaning_scores else 0
    identifiers = _identifiers(scope, query)

    candidates = []
    passages = Passage.objects.filter(pk__in=[*keyword_ids, *meaning_scores])
    for pk, passage_terms in passages.values_list("pk", "terms"):
        counts = Counter(passage_terms.split())
        keyword_score = _bm25(counts, idf, scope.average_length)
        score = meaning_weight * meaning_scores.get(pk, 0) + (1 - meaning_weight) * keyword_score
        candidate = ScoredPassage(
            passage_id=pk,
            score=score,
            by_keyword=keyword_score > 0,
            by_meaning=pk in meaning_scores,
            identifier_count=len([term for term in identifiers if term in counts]),
        )
        candidates.append(candidate)
    candidates.sort(key=lambda each: (-each.identifier_count, -each.score, each.passage_id))
    return _reranked(index, query, _load_hits(scope, candidates[:limit]))


def _reranked(index: Index, query: str, hits: list[Hit]) -> list[Hit]:
    """The hits, with those that the reranker had time for in its order."""
    texts = [f"{hit.passage.heading}\n{hit.passage.text}" for hit in hits]
    logits = rerankers.scores(index, query, texts)
    order = sorted(range(len(logits)), key=lambda position: -logits[position])
    return [hits[position] for position in order] + hits[len(logits) :]


def _load_hits(scope: Scope, best: list[ScoredPassage]) -> list[Hit]:
    """The hits for these passages, without any that has been deleted since it was scored."""
    passages = Passage.objects.defer("terms").in_bulk([scored.passage_id for scored in best])
    document_ids = [scope.document_ids[passage.content_id] for passage in passages.values()]
    documents = Document.objects.select_related("content").in_bulk(document_ids)
    hits = []
    for scored in best:
        passage = passages.get(scored.passage_id)
        if not passage:
            continue
        document = documents.get(scope.document_ids[passage.content_id])
        if document:
            hits.append(Hit(document, passage, scored.score, scored.by_keyword, scored.by_meaning))
    return hits


def _keyword_candidates(scope: Scope, query_terms: list[str]) -> tuple[dict[str, float], list[int]]:
    """The weight of each term, and the ids of the passages with the most and the rarest terms."""
    passage_count = len(scope.ids)
    idf = {}
    weights = np.zeros(passage_count, np.float32)
    for term in query_terms:
        postings = scope.postings(term)
        idf[term] = math.log(1 + (passage_count - len(postings) + 0.5) / (len(postings) + 0.5))
        if len(term) == 1 and is_unspaced(term):
            idf[term] *= CHARACTER_WEIGHT
        weights[postings] += idf[term]
    best = _top_positions(weights, eligible=weights > 0, count=KEYWORD_CANDIDATES)
    return idf, scope.ids[best].tolist()


def _bm25(counts: Counter[str], idf: dict[str, float], average_length: float) -> float:
    """A passage's BM25 score, as a share of the query's weight.

    So a query whose words are in no passage, as in another language, gives small scores, and
    meaning decides.
    """
    damping = BM25_K1 * (1 - BM25_B + BM25_B * counts.total() / average_length)
    score = sum(
        weight * counts[term] * (BM25_K1 + 1) / (counts[term] + damping)
        for term, weight in idf.items()
    )
    return score / sum(idf.values())


def _meaning_scores(scope: Scope, index: Index, query: str) -> dict[int, float]:
    """The nearest passages by their ids, scored from 1 for the first to 0 for the last."""
    vector = _query_vector(scope, index, query)
    if vector is None:
        return {}
    cosines = scope.similarities(vector)
    has_vector = ~np.isnan(cosines)
    if not has_vector.any():
        return {}
    is_unspaced_passage = np.zeros(len(cosines), bool)
    is_unspaced_passage[scope.postings(UNSPACED_MARK)] = True
    is_foreign = is_unspaced_passage != is_unspaced(query)
    bias = _language_bias(cosines[has_vector & ~is_foreign], cosines[has_vector & is_foreign])
    cosines[is_foreign] += bias or 0
    nearest = _top_positions(cosines, eligible=has_vector, count=MEANING_CANDIDATES)
    best_cosines = cosines[nearest]
    scores = (best_cosines - best_cosines.min() + 1e-6) / (np.ptp(best_cosines) + 1e-6)
    if bias is not None:
        # Against passages in the query's own script, these get nothing from keywords.
        scores[is_foreign[nearest]] *= 2
    return dict(zip(scope.ids[nearest].tolist(), scores.tolist(), strict=True))


def _query_vector(scope: Scope, index: Index, query: str) -> NDArray[np.float32] | None:
    """The query's vector, or None if none can be had that compares with those in scope."""
    try:
        embedder = embedders.chosen(index)
        if not embedder or not scope.lookup.dimensions or embedder.space != scope.space:
            return None
        vector = np.array(embedder.embed(query), np.float32)
    except ModelError:
        logger.warning("A query could not be embedded, so its search was by keyword only")
        return None
    if len(vector) != scope.lookup.dimensions:
        return None
    return vector


def _language_bias(own: NDArray[np.float32], foreign: NDArray[np.float32]) -> float | None:
    """How much nearer a passage is just for being in the query's script, where there are both."""
    sample_size = min(len(own), len(foreign))
    if not sample_size:
        return None
    return max(float(own.mean() - foreign.mean()), 0) * sample_size / (sample_size + 10)


def _identifiers(scope: Scope, query: str) -> list[str]:
    """The query's terms like AB-1042_x that are rare, or that are all of the query."""
    identifiers = [term for term in terms(query) if _is_identifier(term)][:MAX_IDENTIFIERS]
    if len(query.split()) == 1:
        return identifiers
    return [term for term in identifiers if len(scope.postings(term)) <= MAX_IDENTIFIER_PASSAGES]


def _is_identifier(term: str) -> bool:
    """Whether a term has punctuation, digits and letters."""
    return not term.isalnum() and any(map(str.isdigit, term)) and any(map(str.isalpha, term))


def _top_positions(
    values: NDArray[np.float32], eligible: NDArray[np.bool_], count: int
) -> NDArray[np.intp]:
    """The positions of the `count` highest eligible values, in no order."""
    positions = np.flatnonzero(eligible)
    if len(positions) <= count:
        return positions
    return positions[np.argpartition(-values[positions], count)[:count]]
