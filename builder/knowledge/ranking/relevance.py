"""Whether anything that a search found has to do with its query.

No one sign tells: a question in other words than its answer's can score as low as one on another
subject. So the signs are added up, and the line is drawn where few questions with an answer fall
below it. `bench.knowledge` measures both kinds of mistake.
"""

import math
from dataclasses import dataclass

# A passage with this share of the query's weight is relevant, whatever else is known.
SURE_SHARE = 0.6
LINE = -2
# The more passages there are, the nearer the nearest comes by chance.
LINE_PER_TENFOLD = 0.7
# With no cosine to go by, only a reranker's lowest scores count against a passage.
HOPELESS_LOGIT = -5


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


def is_relevant(signs: Signs) -> bool:
    if signs.held_share >= SURE_SHARE:
        return True
    if signs.cosine is None:
        if signs.held_share:
            return True
        return signs.has_vectors and (signs.logit is None or signs.logit > HOPELESS_LOGIT)
    # Each is how far it is above a doubtful value, in steps of about its usual spread.
    total = (signs.cosine - 0.68) / 0.05 + (signs.held_share - 0.2) / 0.4
    if signs.logit is not None:
        total += (signs.logit + 3) / 2.5
    return total >= LINE + LINE_PER_TENFOLD * max(math.log10(signs.passage_count / 100), 0)
