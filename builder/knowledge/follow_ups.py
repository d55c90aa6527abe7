"""Merges two searches for a follow-up: as it was typed, and with what it refers to.

Words alone cannot tell a follow-up from a new question, so neither search is given up.
"""

from itertools import chain, zip_longest

from builder.knowledge import questions
from builder.knowledge.search import Hit
from builder.knowledge.search_terms import is_unspaced, terms


def merge(message: str, as_typed: list[Hit], in_context: list[Hit], limit: int) -> list[Hit]:
    """The relevant hits of both searches by turns, starting with those of the likelier reading."""
    own = [hit for hit in as_typed if hit.is_relevant]
    contextual = [hit for hit in in_context if hit.is_relevant]
    subject = _subject_terms(message)
    if not questions.continues(message):
        # A hit that lacks the message's subject was found for the earlier question alone.
        lists = [own, [hit for hit in contextual if _share(hit, subject) >= 0.5]]
    elif own and contextual and _changes_subject(message, own[0], contextual[0]):
        lists = [own, contextual]
    elif subject:
        lists = [contextual, own]
    else:
        lists = [contextual or own]
    merged: list[Hit] = []
    for hit in chain.from_iterable(zip_longest(*lists)):
        if hit and not any(_is_same_place(hit, earlier) for earlier in merged):
            merged.append(hit)
    return merged[:limit] or as_typed


def _changes_subject(message: str, own: Hit, contextual: Hit) -> bool:
    """Whether a message such as "And what is the wifi password?" is a whole question after all."""
    subject = _subject_terms(message)
    is_whole = questions.subject_size(message) > 1 and _share(own, subject) >= 0.5
    return is_whole and not _share(contextual, subject)


def _subject_terms(message: str) -> set[str]:
    """The terms of a message's subject. A Chinese character counts only if it stands alone."""
    subject: set[str] = set()
    for word in questions.subject(message):
        is_phrase = is_unspaced(word) and len(word) > 1
        subject.update(term for term in terms(word) if len(term) > 1 or not is_phrase)
    return subject


def _share(hit: Hit, subject: set[str]) -> float:
    """How much of a subject a hit has, in its passages or in its file's name."""
    texts = [hit.document.name, hit.passage.heading, hit.passage.text]
    texts += [other.text for other in hit.others]
    return len(subject.intersection(terms(".\n".join(texts)))) / max(len(subject), 1)


def _is_same_place(hit: Hit, other: Hit) -> bool:
    if hit.passage.page:
        return (hit.document, hit.passage.page) == (other.document, other.passage.page)
    return hit.passage in (other.passage, *other.others)
