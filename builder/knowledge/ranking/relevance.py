"""Whether anything that a search found has to do with its query.

No one sign tells: a question in other words than its answer's can score as low as one on another
subject. So the signs are added up, and a wide band of the sum is only doubtful. `bench.knowledge`
measures both kinds of mistake.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto

# A passage with this share of the query's weight is relevant, whatever else is known.
SURE_SHARE = 0.6
DOUBTFUL_BELOW = -1.5
UNRELATED_BELOW = -4
# The more passages there are, the nearer the nearest comes by chance.
LINE_PER_TENFOLD = 0.7
# With no cosine to go by, a reranker's score below this casts doubt on a passage.
DOUBTFUL_LOGIT = -3


class Relevance(Enum):
    RELEVANT = auto()
    # The passages are probably of no use, but a reader can tell better than a score.
    DOUBTFUL = auto()
    UNRELATED = auto()


@dataclass(frozen=True)
class Signs:
    """The best of each sign that any passage has."""

    passage_count: int
    # The share of the query's weight, without its function words.
    held_share: float
    has_vectors: bool
    # Only from the built-in model, as each model's cosines have their own range.
    cosine: float | None
    logit: float | None


def judge(signs: Signs) -> Relevance:
    if signs.held_share >= SURE_SHARE:
        return Relevance.RELEVANT
    if signs.cosine is None:
        return _without_cosine(signs)
    # Each is how far it is above a doubtful value, in steps of about its usual spread.
    total = (signs.cosine - 0.68) / 0.05 + (signs.held_share - 0.2) / 0.4
    if signs.logit is not None:
        total += (signs.logit - DOUBTFUL_LOGIT) / 2.5
    if total < UNRELATED_BELOW:
        return Relevance.UNRELATED
    if total < DOUBTFUL_BELOW + LINE_PER_TENFOLD * max(math.log10(signs.passage_count / 100), 0):
        return Relevance.DOUBTFUL
    return Relevance.RELEVANT


def _without_cosine(signs: Signs) -> Relevance:
    if not (signs.held_share or signs.has_vectors):
        return Relevance.UNRELATED
    if not signs.held_share and signs.logit is not None and signs.logit < DOUBTFUL_LOGIT:
        return Relevance.DOUBTFUL
    return Relevance.RELEVANT
