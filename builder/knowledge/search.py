"""The one search of the knowledge base: by words and by meaning, with a hit for each place.

Every statistic comes from the documents in scope, so that nobody else's files can move a ranking.
The database only says which passages hold a term. `ranking/ranker.py` has the weights.
"""

import math
import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass

from builder.knowledge.models import Document, Index, Passage
from builder.knowledge.ranking import asking
from builder.knowledge.ranking.candidates import Candidate
from builder.knowledge.ranking.keywords import Keywords
from builder.knowledge.ranking.ranker import Ranker
from builder.knowledge.ranking.relevance import Relevance
from builder.knowledge.scope import Scope, scope_of

MAX_QUERY_LENGTH = 2000
MAX_OTHERS = 3
CHINESE_YEAR = re.compile("(?:一九|二[〇零○])[〇零○一二三四五六七八九]{2}(?=年)")
DIGITS = str.maketrans("〇零○一二三四五六七八九", "000123456789")


@dataclass(frozen=True)
class Hit:
    """The best passage of a page or a section, and which halves of the search found it."""

    document: Document
    passage: Passage
    score: float
    by_keyword: bool
    by_meaning: bool
    # The other passages of the same page or section that match well, with the best first.
    others: tuple[Passage, ...] = ()
    # Of the whole search: whether even its best passages have to do with the query.
    relevance: Relevance = Relevance.RELEVANT

    @property
    def is_relevant(self) -> bool:
        return self.relevance == Relevance.RELEVANT

    @property
    def share(self) -> float:
        """The score on a scale from 0 to 1."""
        return 1 - math.exp(-max(self.score, 0))

    @property
    def page(self) -> int:
        return self.document.content.page_of(self.passage)


def search(document_ids: Collection[str], query: str, limit: int = 5) -> list[Hit]:
    """The places in these documents that answer a query best, with the best first."""
    index = Index.get()
    scope = scope_of(document_ids, index)
    query = asking.without_answer_form(query[:MAX_QUERY_LENGTH])
    query = CHINESE_YEAR.sub(_with_digits, query)
    if not len(scope.ids):
        return []
    keywords = Keywords(scope, query)
    if not keywords.all:
        return []
    ranker = Ranker(scope, index, query, keywords)
    ranked = ranker.rank(limit)
    return _load_hits(scope, _best_places(ranked, limit), ranker.relevance())


def _with_digits(year: re.Match[str]) -> str:
    return f"{year[0]} {year[0].translate(DIGITS)}"


def _best_places(ranked: list[Candidate], limit: int) -> list[list[Candidate]]:
    """The first places, each with those of its passages that rank about as high as the last."""
    places: dict[Hashable, list[Candidate]] = {}
    for candidate in ranked:
        if candidate.place not in places and len(places) == 2 * limit:
            break
        places.setdefault(candidate.place, []).append(candidate)
    return [found[: 1 + MAX_OTHERS] for found in places.values()][:limit]


def _load_hits(scope: Scope, places: list[list[Candidate]], relevance: Relevance) -> list[Hit]:
    """The hits for these places, without any that has been deleted since it was scored."""
    ids = {each.position: int(scope.ids[each.position]) for place in places for each in place}
    passages = Passage.objects.defer("terms").in_bulk(ids.values())
    document_ids = [scope.files[place[0].file].document_id for place in places]
    documents = Document.objects.select_related("content").in_bulk(document_ids)
    hits = []
    for place, document_id in zip(places, document_ids, strict=True):
        found = [passages[ids[each.position]] for each in place if ids[each.position] in passages]
        if found and document_id in documents:
            best = place[0]
            hit = Hit(
                document=documents[document_id],
                passage=found[0],
                score=best.score,
                by_keyword=best.bm25 > 0 or not best.is_near,
                by_meaning=best.is_near,
                others=tuple(found[1:]),
                relevance=relevance,
            )
            hits.append(hit)
    return hits
