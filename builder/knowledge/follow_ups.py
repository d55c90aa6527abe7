"""Searches for a follow-up: as it was typed, and with what it refers to.

Words alone cannot tell a follow-up from a new question, so neither search is given up.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from builder.knowledge import questions, topics
from builder.knowledge.ranking.relevance import Relevance
from builder.knowledge.search import Hit
from builder.knowledge.search_terms import terms

# Gives the hits for a query in these documents.
Search = Callable[[Sequence[str], str], list[Hit]]


def find(
    search: Search, document_ids: Sequence[str], query: str, message: str, referent: str
) -> list[Hit]:
    """The relevant hits of each reading by turns, starting with those of the likeliest.

    The query is the message, with any words that a builder's step puts around it.
    """
    as_typed = search(document_ids, query)
    files = topics.FileTopics([*(hit.document.pk for hit in as_typed), *document_ids])
    earlier = topics.still_meant(referent.split("\n"), message, files)
    own = _relevant(as_typed)
    contextual = _relevant(search(document_ids, f"{earlier} {query}")) if earlier else []
    subject = questions.subject_terms(message)
    earlier_subject = questions.subject_terms(earlier) - subject
    if not questions.continues(message):
        # A hit that lacks the message's subject was found for the earlier question alone.
        fitting = [hit for hit in contextual if _share(hit, subject) >= 0.5]
        meant_ids = set() if files.named_in(message) else files.named_in(earlier)
        least = _share(own[0], subject) if own else 0
        meant = [hit for hit in fitting if hit.document.pk in meant_ids]
        hits = [hit for hit in meant if _share(hit, subject) >= least][:1]
        hits += _by_turns(own, fitting)
    elif own and contextual and _changes_subject(message, own[0], contextual[0]):
        hits = _by_turns(own, contextual)
    elif subject and contextual:
        best = next((hit for hit in contextual if _share(hit, earlier_subject)), contextual[0])
        hits = _by_turns([best, *contextual], own)
        if not _share(best, subject):
            # The same file may say it in other words: "under-12s" for "children".
            for hit in search([best.document.pk], query)[:1]:
                hits.insert(_position(hit, subject, own), replace(hit, relevance=Relevance.RELEVANT))
        hits = _without_copies(hits, earlier_subject)
    else:
        hits = contextual or own
    merged: list[Hit] = []
    for hit in hits:
        if not any(_is_same_place(hit, other) for other in merged):
            merged.append(hit)
    return merged or as_typed


def _relevant(hits: list[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.is_relevant]


def _by_turns(*lists: list[Hit]) -> list[Hit]:
    return [hit for hit in chain.from_iterable(zip_longest(*lists)) if hit]


def _position(hit: Hit, subject: set[str], own: list[Hit]) -> int:
    """Where the best that the earlier subject's file has on the new one stands among the hits."""
    if _share(hit, subject):
        return 0
    return 1 if any(_is_same_place(hit, other) for other in own) else 2


def _without_copies(hits: list[Hit], earlier_subject: set[str]) -> list[Hit]:
    """The hits, with only one of any text that many files have and that is off the subject."""
    kept: list[Hit] = []
    for hit in hits:
        is_copy = any(_body(hit) == _body(other) for other in kept)
        if not is_copy or _share(hit, earlier_subject):
            kept.append(hit)
    return kept


def _body(hit: Hit) -> list[str]:
    """The lines of a hit's passage, without its headings."""
    return [line for line in hit.passage.text.split("\n") if line and not line.startswith("#")]


def _changes_subject(message: str, own: Hit, contextual: Hit) -> bool:
    """Whether a message such as "And what is the wifi password?" is a whole question after all."""
    subject = questions.subject_terms(message)
    is_whole = questions.subject_size(message) > 1 and _share(own, subject) >= 0.5
    return is_whole and not _share(contextual, subject)


def _share(hit: Hit, subject: set[str]) -> float:
    """How much of a subject a hit has, in its passages or in its file's name."""
    texts = [hit.document.name, hit.passage.heading, hit.passage.text]
    texts += [other.text for other in hit.others]
    return len(subject.intersection(terms(".\n".join(texts)))) / max(len(subject), 1)


def _is_same_place(hit: Hit, other: Hit) -> bool:
    if hit.passage.page:
        return (hit.document, hit.passage.page) == (other.document, other.passage.page)
    return hit.passage in (other.passage, *other.others)
