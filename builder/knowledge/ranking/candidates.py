"""The passages that a search ranks, and the places that they are in."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass

from builder.knowledge.models import Passage
from builder.knowledge.scope import Scope

# A section of a file with no pages is a new place after this many passages, about a page.
PASSAGES_PER_PLACE = 4
# How far on each side of a passage the rest of its page is looked for.
PAGE_REACH = 8


@dataclass(slots=True)
class Candidate:
    """A passage that may become a hit."""

    position: int
    file: int
    page: int | None
    heading: str
    text: str
    terms: list[str]
    # The same for the passages of one page, one stretch of a section, or one group of rows.
    place: Hashable
    score: float = 0
    bm25: float = 0
    is_near: bool = False
    # Whether the query names its page, its caption or its statement.
    is_named: bool = False
    # What the reranker gave it, if it was reranked.
    logit: float | None = None
    # How many of the query's identifiers it holds. This counts before the score.
    identifier_count: int = 0


def load(scope: Scope, positions: Collection[int]) -> list[Candidate]:
    """The passages at these positions, without any that has been deleted meanwhile."""
    by_id = dict(zip(scope.ids[list(positions)].tolist(), positions, strict=True))
    passages = Passage.objects.filter(pk__in=by_id)
    candidates = []
    for pk, page, heading, rows, text, terms in passages.values_list(
        "pk", "page", "heading", "rows", "text", "terms"
    ):
        position = by_id[pk]
        file = scope.file_at(position)
        stretch = (position - scope.positions_in(file).start) // PASSAGES_PER_PLACE
        place = (file, page or (heading, rows or stretch))
        candidates.append(Candidate(position, file, page, heading, text, terms.split(), place))
    return candidates


def in_order(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: (-each.identifier_count, -each.score, each.position))


def at_most(per_place: int, candidates: Iterable[Candidate]) -> list[Candidate]:
    """The first few candidates of each place, in their order."""
    counts: Counter[Hashable] = Counter()
    kept = []
    for candidate in candidates:
        counts[candidate.place] += 1
        if counts[candidate.place] <= per_place:
            kept.append(candidate)
    return kept


def whole_pages(scope: Scope, candidates: list[Candidate]) -> list[range]:
    """For each of these candidates, which have pages, the positions of the passages on its page."""
    nearby: set[int] = set()
    for candidate in candidates:
        in_file = scope.positions_in(candidate.file)
        start = max(candidate.position - PAGE_REACH, in_file.start)
        stop = min(candidate.position + PAGE_REACH + 1, in_file.stop)
        nearby.update(scope.ids[start:stop].tolist())
    passages = Passage.objects.filter(pk__in=nearby)
    page_of = dict(passages.values_list("pk", "page"))
    pages = []
    for candidate in candidates:
        pk = int(scope.ids[candidate.position])
        steps = range(-PAGE_REACH, PAGE_REACH + 1)
        on_page = [step for step in steps if page_of.get(pk + step) == candidate.page] or [0]
        pages.append(range(candidate.position + on_page[0], candidate.position + on_page[-1] + 1))
    return pages
