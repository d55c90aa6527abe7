"""Finds the passages before or after a quotation, even if its file was read again since."""

from collections.abc import Sequence

from django.db.models import QuerySet

from builder.knowledge.models import SLOT_SIZE, Content, Passage
from builder.knowledge.normalize import skeleton
from builder.knowledge.quotations import OMISSION
from builder.knowledge.search_terms import terms
from builder.lib.text import tokens

# How many letters at a quotation's edge are looked for in another reading.
EDGE_LETTERS = 40
# How many passages another reading may have moved a quotation by, in a file that has no pages.
MAX_SHIFT = 500
MAX_PASSAGES = 60


def run_around(ids: Sequence[int], matched_id: int | None) -> list[int]:
    """Of a quotation's passages, those that no gap parts from the one that matched."""
    if matched_id is None:
        return list(ids)
    run = [matched_id]
    while run[0] - 1 in ids:
        run.insert(0, run[0] - 1)
    while run[-1] + 1 in ids:
        run.append(run[-1] + 1)
    return run


def text_around(text: str, matched: str) -> str:
    """Of a quotation's text, the stretch that no gap parts from the passage that matched."""
    stretches = text.split(OMISSION)
    last_line = matched.rpartition("\n")[2]
    for wanted in (matched, last_line):
        for stretch in reversed(stretches):
            if wanted in stretch:
                return stretch
    return text


def next_id(
    content: Content, ids: Sequence[int], text: str, page: int | None, forwards: bool
) -> int | None:
    """The id at which to read on from a stretch of text. None if the file has it no longer.

    `ids` are the passages that the stretch was made of, in whichever reading it was taken from.
    """
    step = 1 if forwards else -1
    letters = skeleton(text)
    edge_id = None
    if ids:
        edge_id = ids[-1] if forwards else ids[0]
        edge = content.passages.filter(pk=edge_id).first()
        if edge and skeleton(edge.text)[-EDGE_LETTERS:] in letters:
            return edge_id + step
    candidates = _candidates(content, page, edge_id)
    wanted = letters[-EDGE_LETTERS:] if forwards else letters[:EDGE_LETTERS]
    for passage in candidates:
        own = skeleton(passage.text)
        if wanted in own:
            is_cut_there = own.endswith(wanted) if forwards else own.startswith(wanted)
            return int(passage.pk + step if is_cut_there else passage.pk)
    return _most_alike(candidates, text[-300:] if forwards else text[:300])


def read_on(content: Content, first_id: int, forwards: bool, max_tokens: int) -> list[Passage]:
    """The passages from this one on, or back, that have room. They are in the file's order."""
    passages: QuerySet[Passage] = content.passages.defer("terms")
    if forwards:
        passages = passages.filter(pk__gte=first_id).order_by("pk")
    else:
        passages = passages.filter(pk__lte=first_id).order_by("-pk")
    taken: list[Passage] = []
    for passage in passages[:MAX_PASSAGES]:
        max_tokens -= tokens(passage.text)
        if taken and max_tokens < 0:
            break
        taken.append(passage)
    return taken if forwards else taken[::-1]


def _candidates(content: Content, page: int | None, old_id: int | None) -> list[Passage]:
    """Where a passage of another reading may be now, the likeliest first."""
    expected_id = content.first_passage + (old_id or 0) % SLOT_SIZE
    if page:
        passages = content.passages.filter(page=page)
    else:
        passages = content.passages.filter(
            pk__range=(expected_id - MAX_SHIFT, expected_id + MAX_SHIFT)
        )
    return sorted(passages, key=lambda passage: abs(passage.pk - expected_id))


def _most_alike(passages: list[Passage], text: str) -> int | None:
    """The id of the passage that has the most of a text's words, if it has over half."""
    wanted = set(terms(text))
    shared = {each.pk: len(wanted.intersection(each.terms.split())) for each in passages}
    best_id = max(shared, key=shared.__getitem__, default=None)
    if best_id is None or shared[best_id] <= len(wanted) / 2:
        return None
    return int(best_id)
