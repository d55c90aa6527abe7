"""How near each passage is to a query in meaning."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from builder.knowledge.embedding import embedders
from builder.knowledge.models import Index
from builder.knowledge.scope import Scope
from builder.knowledge.search_terms import UNSPACED_MARK, is_unspaced
from builder.providers.errors import ModelError

logger = logging.getLogger(__name__)

# Against passages in the query's own script, those in another get nothing from keywords. That
# matters where the former match a few words by chance, and not where they match none or nearly all.
FOREIGN_SHARES = (0, 0.15, 0.5, 0.8)
FOREIGN_FACTORS = (1, 1.6, 1.6, 1)
# Among a few passages that are alike, tiny differences would count as large ones. So the deviation
# is taken as if there were this many more passages, with the usual one.
USUAL_COUNT = 10
USUAL_DEVIATION = 0.05


@dataclass(frozen=True)
class Meaning:
    """How near a scope's passages are to a query."""

    # In standard deviations above the mean, so that every model's are on one scale. NaN for a
    # passage that has no vector.
    scores: NDArray[np.float32]
    best_cosine: float


def measure(scope: Scope, index: Index, query: str, held_share: float) -> Meaning | None:
    """None if there are no vectors. `held_share` is the most of the query that a passage holds."""
    vector = _query_vector(scope, index, query)
    if vector is None:
        return None
    cosines = scope.similarities(vector)
    has_vector = ~np.isnan(cosines)
    if not has_vector.any():
        return None
    is_unspaced_passage = np.zeros(len(cosines), bool)
    is_unspaced_passage[scope.postings(UNSPACED_MARK)] = True
    is_foreign = is_unspaced_passage != is_unspaced(query)
    bias = _language_bias(cosines[has_vector & ~is_foreign], cosines[has_vector & is_foreign])
    cosines[is_foreign] += bias or 0
    known = cosines[has_vector]
    squares = len(known) * known.var() + USUAL_COUNT * USUAL_DEVIATION**2
    scores = (cosines - known.mean()) / np.sqrt(squares / (len(known) + USUAL_COUNT))
    if bias is not None:
        scores[is_foreign] *= np.interp(held_share, FOREIGN_SHARES, FOREIGN_FACTORS)
    return Meaning(scores, float(known.max()))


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
