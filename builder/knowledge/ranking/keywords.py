"""A query's terms with their weights, and how well a text matches them."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from builder.knowledge.query_terms import QueryTerm, query_terms, stop_terms
from builder.knowledge.ranking.file_names import YEAR
from builder.knowledge.scope import Scope
from builder.knowledge.search_terms import is_unspaced, terms
from builder.lib.text import tokens

BM25_K1 = 1.0
BM25_B = 0.6
# One Chinese character says much less than a pair.
CHARACTER_WEIGHT = 0.3
STOP_WEIGHT = 0.1
# Words with which people ask. They are rare in the files, and would weigh more than the subject.
ASKING_WEIGHT = 0.3
ASKING_TERMS = frozenset(
    terms(
        """according answer article based calculate decimal describe document explain format give
        information integer list many mention much paper please provided question round shown tell
        using write"""
    )
)
# The answer to "How hot?" gives degrees, and does not say "hot".
ASKS_FOR_AMOUNT = re.compile(
    r"(?i)\bhow (big|cold|deep|far|fast|heavy|high|hot|large|long|often|old|soon|tall|wide)\b"
)
# Single characters such as 在 and 有 are not here, as they are parts of other words too.
CHINESE_FUNCTION_WORDS = re.compile(
    "[为為]?什[么麼]|怎[么麼][样樣办辦]?|如何|多少|多久|哪[里裡儿些个個]?|是否|可以|[请請][问問]|[吗嗎呢]"
)
# Two terms stand together if at most this many others are between them.
MAX_GAP = 2
# Such as FY2022, FY22 and 2023Q2.
PERIOD = re.compile(rf"(?:fy|cy)?({YEAR})(?:[qh]\d)?|fy(\d\d)")
MAX_CAPTION_TOKENS = 22


@dataclass
class Keyword:
    """A term of the query, and the passages that hold it."""

    text: str
    forms: dict[str, float]
    is_stop: bool
    # In order, the positions of those passages, and the weight of the best form in each.
    positions: NDArray[np.intp]
    strengths: NDArray[np.float32]
    weight: float


@dataclass(frozen=True)
class KeywordMatch:
    """How well a passage matches, each as a share of the query's weight.

    So a query whose words are in no passage, as in another language, gives small scores, and
    meaning decides.
    """

    bm25: float
    # The terms that stand together as they do in the query.
    phrases: float


class Keywords:
    """The keywords of one query in one scope."""

    def __init__(self, scope: Scope, query: str) -> None:
        self._scope = scope
        stop = stop_terms(scope, query) | _chinese_stop_terms(query)
        self.all = [_keyword(scope, term, term.text in stop) for term in query_terms(scope, query)]
        asking = ASKING_TERMS.union(terms(" ".join(ASKS_FOR_AMOUNT.findall(query)))) - stop
        for keyword in self.all:
            if keyword.text in asking:
                keyword.weight *= ASKING_WEIGHT
        # For each stored term, the numbers of the keywords that it counts as, and for how much.
        self._by_form: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for number, keyword in enumerate(self.all):
            for form, strength in keyword.forms.items():
                self._by_form[form].append((number, strength))
        numbers = {each.text: number for number, each in enumerate(self.all) if not each.is_stop}
        in_order = [numbers[term] for term in terms(query) if term in numbers]
        # For each keyword, those that come just before it in the query.
        self._before: dict[int, set[int]] = defaultdict(set)
        for before, number in pairwise(in_order):
            if before != number:
                self._before[number].add(before)

    @property
    def total_weight(self) -> float:
        return sum(keyword.weight for keyword in self.all)

    def held_shares(self, without: Container[str] = ()) -> NDArray[np.float32]:
        """For every passage, the share of the query's weight that it holds.

        Function words are left out, unless the query has no others.
        """
        kept = [keyword for keyword in self.all if keyword.text not in without] or self.all
        telling = [keyword for keyword in kept if not keyword.is_stop] or kept
        held = np.zeros(len(self._scope.ids), np.float32)
        for keyword in telling:
            held[keyword.positions] += keyword.weight * keyword.strengths
        return held / sum(keyword.weight for keyword in telling)

    def match(self, passage_terms: list[str]) -> KeywordMatch:
        counts: dict[int, float] = defaultdict(float)
        last_seen: dict[int, int] = {}
        together: set[int] = set()
        by_form = self._by_form
        for at, term in [(at, term) for at, term in enumerate(passage_terms) if term in by_form]:
            for number, strength in by_form[term]:
                counts[number] += strength
                last_seen[number] = at
                for before in self._before.get(number, ()):
                    if at - last_seen.get(before, -math.inf) <= MAX_GAP + 1:
                        together |= {before, number}
        damping = BM25_K1 * (1 - BM25_B + BM25_B * len(passage_terms) / self._scope.average_length)
        bm25 = sum(
            self.all[number].weight * count * (BM25_K1 + 1) / (count + damping)
            for number, count in counts.items()
        )
        phrases = sum(self.all[number].weight for number in together)
        total = self.total_weight
        return KeywordMatch(bm25 / total, phrases / total)

    def on_pages(self, pages: list[range]) -> NDArray[np.float64]:
        """Like BM25, for pages that are given as the positions of their passages."""
        starts = np.array([page.start for page in pages])
        stops = np.array([page.stop for page in pages])
        scores = np.zeros(len(pages))
        for keyword in self.all:
            counts = keyword.positions.searchsorted(stops) - keyword.positions.searchsorted(starts)
            scores += keyword.weight * counts * (BM25_K1 + 1) / (counts + BM25_K1)
        return scores / self.total_weight

    def in_captions(self, heading: str, text: str) -> float:
        """How well the best of a passage's heading and title lines matches."""
        best = 0.0
        for caption in captions(heading, text):
            own = set(terms(caption))
            numbers = {number for term in own for number, _ in self._by_form.get(term, ())}
            if numbers:
                covered = len(own & self._by_form.keys()) / len(own)
                best = max(best, covered**2 * sum(self.all[number].weight for number in numbers))
        return best / self.total_weight


def captions(heading: str, text: str) -> Iterator[str]:
    """A passage's own heading, and the lines of it that look like titles."""
    yield heading.rpartition(" › ")[2]
    for line in text.split("\n"):
        if not 0 < tokens(line) <= MAX_CAPTION_TOKENS or line[0] == "|" or line[0].islower():
            continue
        # A full stop may end an abbreviation, as in "Kestrel Lamps Ltd."
        if line[-1] not in ".,;。，；" or (line[-1] == "." and not re.search(r" [a-z]", line)):
            yield line


def _rarity(count: int, among: int) -> float:
    """BM25's inverse document frequency."""
    return math.log(1 + (among - count + 0.5) / (count + 0.5))


def _chinese_stop_terms(query: str) -> set[str]:
    """The characters and pairs that a query has only by its function words."""
    return set(terms(query)) - set(terms(CHINESE_FUNCTION_WORDS.sub("，", query)))


def _keyword(scope: Scope, term: QueryTerm, is_stop: bool) -> Keyword:
    forms = term.forms | _year_forms(term.text)
    strengths = np.zeros(len(scope.ids), np.float32)
    for form in sorted(forms, key=forms.__getitem__):
        strengths[scope.postings(form)] = forms[form]
    positions = np.flatnonzero(strengths > 0)
    count = len(positions)
    if count and strengths.max() < 1:
        # A word that no passage has as it was typed is rarer than one that some passage has.
        count -= 1
    weight = _rarity(count, len(scope.ids))
    if is_stop:
        weight *= STOP_WEIGHT
    elif len(term.text) == 1 and is_unspaced(term.text):
        weight *= CHARACTER_WEIGHT
    return Keyword(term.text, forms, is_stop, positions, strengths[positions], weight)


def year_in(term: str) -> str:
    """The year of a term such as 2022, FY22 or 2023Q2, or an empty string."""
    period = PERIOD.fullmatch(term)
    if not period:
        return ""
    return period[1] or f"20{period[2]}"


def _year_forms(term: str) -> dict[str, float]:
    year = year_in(term)
    if not year:
        return {}
    return dict.fromkeys([year, f"fy{year}", f"fy{year[2:]}"], 1.0)
