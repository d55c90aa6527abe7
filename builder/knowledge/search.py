"""Hybrid search. Every statistic comes from the documents in scope, so that nobody else's files
can move a ranking; the database only says which passages hold a term."""

import logging
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from builder.knowledge.embedding import embedders
from builder.knowledge.models import Document, Index, Passage
from builder.knowledge.scope import Scope, scope_of
from builder.knowledge.search_terms import UNSPACED_MARK, is_unspaced, terms
from builder.providers.errors import ModelError

logger = logging.getLogger(__name__)

MAX_QUERY_LENGTH = 2000
MAX_TERMS = 200
BY_KEYWORD = 150
BY_MEANING = 50
K1, B = 1.2, 0.75
MEANING_SHARE = 0.25
# One Chinese character says much less than a pair.
CHARACTER_WEIGHT = 0.3


@dataclass(frozen=True)
class Hit:
    document: Document
    passage: Passage
    score: float
    by_keyword: bool
    by_meaning: bool

    @property
    def share(self) -> float:
        """The score, held between 0 and 1."""
        return min(max(float(self.score), 0), 1)

    @property
    def page(self) -> int:
        return self.document.content.page_of(self.passage)


def search(document_ids: Collection[str], query: str, limit: int = 5) -> list[Hit]:
    index = Index.get()
    scope = scope_of(document_ids, index)
    query = query[:MAX_QUERY_LENGTH]
    wanted = list(dict.fromkeys(terms(query)))[:MAX_TERMS]
    if not len(scope.ids) or not wanted:
        return []
    idf, candidates = _by_keyword(scope, wanted)
    meaning = _by_meaning(scope, index, query)
    passages = Passage.objects.filter(pk__in=[*candidates, *meaning])
    counts = {pk: Counter(text.split()) for pk, text in passages.values_list("pk", "terms")}
    keyword = {pk: _bm25(found, idf, scope.average_length) for pk, found in counts.items()}
    share = MEANING_SHARE if meaning else 0
    scores = {pk: share * meaning.get(pk, 0) + (1 - share) * keyword[pk] for pk in counts}
    exact = _exact_ids(query, scope)
    best = sorted(scores, key=lambda pk: (-sum(t in counts[pk] for t in exact), -scores[pk], pk))
    found = Passage.objects.defer("terms").in_bulk(best[:limit])
    names = {pk: scope.documents[passage.content_id] for pk, passage in found.items()}
    documents = Document.objects.select_related("content").in_bulk(names.values())
    return [
        Hit(documents[names[pk]], found[pk], scores[pk], keyword[pk] > 0, pk in meaning)
        for pk in best[:limit]
        if names.get(pk) in documents
    ]


def _by_keyword(scope: Scope, wanted: list[str]) -> tuple[dict[str, float], list[int]]:
    """The weight of each term, and the passages that hold the most and the rarest of them."""
    total = len(scope.ids)
    idf, weights = {}, np.zeros(total, np.float32)
    for term in wanted:
        holding = scope.holding(term)
        idf[term] = math.log(1 + (total - len(holding) + 0.5) / (len(holding) + 0.5))
        idf[term] *= CHARACTER_WEIGHT if len(term) == 1 and is_unspaced(term) else 1
        weights[holding] += idf[term]
    return idf, scope.ids[_highest(weights, weights > 0, BY_KEYWORD)].tolist()


def _bm25(counts: Counter[str], idf: dict[str, float], average: float) -> float:
    """As a share of the query's weight. So a query whose words are in no passage, as in another
    language, gives small scores, and meaning decides."""
    damping = K1 * (1 - B + B * counts.total() / average)
    score = sum(weight * counts[t] * (K1 + 1) / (counts[t] + damping) for t, weight in idf.items())
    return score / sum(idf.values())


def _by_meaning(scope: Scope, index: Index, query: str) -> dict[int, float]:
    """The nearest passages, from 1 for the first to 0 for the last."""
    try:
        source = embedders.chosen(index)
        if not (source and scope.lookup.dimensions and source.space == scope.space):
            return {}
        vector = np.array(source.query(query), np.float32)
    except ModelError:
        logger.warning("A query could not be embedded, so its search was by keyword only")
        return {}
    if len(vector) != scope.lookup.dimensions:
        return {}
    cosines = scope.similarities(vector)
    if not (known := ~np.isnan(cosines)).any():
        return {}
    foreign = np.full(len(cosines), is_unspaced(query))
    foreign[scope.holding(UNSPACED_MARK)] ^= True
    bias = _language_bias(cosines[known & ~foreign], cosines[known & foreign])
    cosines[foreign] += bias or 0
    nearest = _highest(cosines, known, BY_MEANING)
    near = cosines[nearest]
    spread = (near - near.min() + 1e-6) / (np.ptp(near) + 1e-6)
    if bias is not None:
        # Against passages in the query's own script, these get nothing from keywords.
        spread[foreign[nearest]] *= 2
    return dict(zip(scope.ids[nearest].tolist(), spread.tolist(), strict=True))


def _language_bias(own: NDArray[np.float32], foreign: NDArray[np.float32]) -> float | None:
    """How much nearer a passage is just for being in the query's script, where there are both."""
    if not (fewer := min(len(own), len(foreign))):
        return None
    return max(float(own.mean() - foreign.mean()), 0) * fewer / (fewer + 10)


def _exact_ids(query: str, scope: Scope) -> list[str]:
    """Ids such as AB-1042_x. One that many passages hold, as COVID-19, is just a word."""
    alone = len(query.split()) == 1
    ids = [term for term in terms(query) if not term.isalpha() and any(map(str.isdigit, term))]
    whole = [term for term in ids if not term.isalnum() and any(map(str.isalpha, term))]
    return [term for term in whole[:10] if alone or len(scope.holding(term)) <= 3]


def _highest(values: NDArray[np.float32], among: NDArray[np.bool_], count: int) -> NDArray[np.intp]:
    places = np.flatnonzero(among)
    if len(places) <= count:
        return places
    return places[np.argpartition(-values[places], count)[:count]]
