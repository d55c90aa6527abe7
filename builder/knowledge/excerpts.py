"""Shortens the passages that a search found to what bears on the query, for a small model."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from builder.knowledge.query_terms import query_terms_in
from builder.knowledge.search_terms import terms
from builder.knowledge.split import sentences
from builder.lib.text import tokens

# What a word counts for in each later sentence of an excerpt, as answers follow their subject.
LATER_WEIGHT = 0.9
# Words that say nothing of a question's subject. They can be rare in a file, and so weigh much.
QUESTION_WORDS = frozenset(
    terms(
        """a an and are at be by can could did do does for from get have how i if in is it long many
        me much must my of on or our should the there to was we were what when where which who why
        will with would you your"""
    )
)


def excerpts(texts: Sequence[str], query: str, sizes: Sequence[int]) -> list[str]:
    """For each text that has a size, the run of its sentences that best matches the query.

    Texts after those only help to tell which of the query's words are rare.
    """
    weights = _weights(texts, query, max(sizes))
    return [_excerpt(text, weights, size) for text, size in zip(texts, sizes, strict=False)]


def _weights(texts: Sequence[str], query: str, size: int) -> dict[str, float]:
    """Each form of the query's terms, weighted by how few of the texts' sentences have it."""
    pieces = [piece for text in texts for piece in sentences(text, size)]
    counts = Counter(term for piece in pieces for term in set(terms(piece)))
    subject = [term for term in query_terms_in(texts, query) if term.text not in QUESTION_WORDS]
    weights: dict[str, float] = {}
    for term in subject:
        for form in term.forms.keys() & counts.keys():
            weight = term.forms[form] * math.log(1 + len(pieces) / counts[form])
            weights[form] = max(weights.get(form, 0), weight)
    return weights


def _excerpt(text: str, weights: dict[str, float], size: int) -> str:
    if tokens(text) <= size:
        return text
    pieces, headers = _pieces(text, size)
    if not pieces:
        return text
    runs = [_run_from(pieces, at, size - tokens(headers[at])) for at in range(len(pieces))]

    def score(run: range) -> float:
        first, *rest = pieces[run.start : run.stop]
        return _score([headers[run.start] + first, *rest], weights)

    best = max(runs, key=score)
    start = best.start
    while start and tokens(headers[start - 1] + "".join(pieces[start - 1 : best.stop])) <= size:
        start -= 1
    return (headers[start] + "".join(pieces[start : best.stop])).strip()


def _pieces(text: str, size: int) -> tuple[list[str], list[str]]:
    """A text's sentences and rows, and for each the header that must come before it, if any."""
    pieces: list[str] = []
    headers: list[str] = []
    for is_table, lines in groupby(text.splitlines(keepends=True), lambda line: line[0] == "|"):
        if is_table:
            # A table's rows mean nothing without its header, and nothing in halves.
            header, *rows = lines
            rows = [row for row in rows if not row.startswith("| --- |")]
            pieces += [header + "".join(rows[:1]), *rows[1:]]
            headers += ["", *[header] * len(rows[1:])]
        else:
            found = list(sentences("".join(lines), size))
            pieces += found
            headers += [""] * len(found)
    return pieces, headers


def _run_from(pieces: list[str], start: int, room: int) -> range:
    """The positions of the piece at `start`, and of as many after it as fit."""
    stop = start + 1
    while stop < len(pieces) and tokens("".join(pieces[start : stop + 1])) <= room:
        stop += 1
    return range(start, stop)


def _score(pieces: list[str], weights: dict[str, float]) -> float:
    score = 0.0
    unseen = dict(weights)
    for position, piece in enumerate(pieces):
        score += LATER_WEIGHT**position * sum(unseen.pop(term, 0) for term in terms(piece))
    return score
