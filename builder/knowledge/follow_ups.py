"""Searches for a follow-up: as it was typed, and with what it refers to.

Words alone cannot tell a follow-up from a new question, so neither search is given up.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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
    found = as_typed
    if len(document_ids) > topics.MAX_FILES:
        found = as_typed + search(document_ids, f"{referent} {query}")
    files = topics.FileTopics([*(hit.document.pk for hit in found), *document_ids])
    earlier = topics.still_meant(referent.split("\n"), message, files)
    if not earlier:
        return as_typed
    follow_up = FollowUp(search, document_ids, query, message, earlier, files)
    if topics.goes_on(message, files):
        hits = follow_up.as_continuation(_relevant(as_typed))
    else:
        hits = follow_up.as_own_question(_relevant(as_typed))
    merged: list[Hit] = []
    for hit in hits:
        if not any(_is_same_place(hit, other) for other in merged):
            merged.append(hit)
    return merged or as_typed


def asked_again(hits: list[Hit], message: str, referent: str) -> str:
    """What a message with these hits asks again of the earlier ones. Empty if it stands alone."""
    if not referent:
        return ""
    files = topics.FileTopics([hit.document.pk for hit in hits])
    if not topics.goes_on(message, files):
        return ""
    return topics.still_meant(referent.split("\n"), message, files)


@dataclass(frozen=True)
class FollowUp:
    """The two ways to read a message. Each is given `own`, the relevant hits of it as typed."""

    search: Search
    document_ids: Sequence[str]
    query: str
    message: str
    # What is still meant of the earlier messages.
    earlier: str
    files: topics.FileTopics

    def as_own_question(self, own: list[Hit]) -> list[Hit]:
        """The hits of "How long is the warranty?", which may be about the product just named."""
        subject = questions.subject_terms(self.message)
        hits = own
        if questions.may_lean(self.message):
            # A hit that lacks the message's subject was found for the earlier question alone.
            contextual = _relevant(self._in_context(self.document_ids))
            hits = _by_turns(own, [hit for hit in contextual if _share(hit, subject) >= 0.5])
        meant_ids = self.files.named_in(self.earlier)
        if not meant_ids or self.files.named_in(self.message):
            return hits
        in_meant = self.search(sorted(meant_ids), self.query)
        # That file may answer in other words, so its best comes second at the least.
        first = self._as_good(in_meant, own) or own[:1]
        return first + _relevant(in_meant)[:1] + hits if first else hits

    def as_continuation(self, own: list[Hit]) -> list[Hit]:
        """The hits of "And for children?", which asks again with something changed."""
        found = self._in_context(self.document_ids)
        contextual = _relevant(found)
        subject = questions.subject_terms(self.message)
        if not (subject and contextual):
            return contextual or own or found
        earlier_subject = questions.subject_terms(self.earlier) - subject
        named_ids = self.files.named_in(self.message)
        named_ids &= self.files.named_in(self.earlier) or named_ids
        if named_ids:
            hits = self._in_named(named_ids) + _by_turns(contextual, own)
        elif own and questions.subject_size(self.message) > 1 and _share(own[0], subject) >= 0.5:
            # "And what is the wifi password?" may be a whole question after all.
            hits = (self._as_good(contextual, own) or own[:1]) + _by_turns(contextual, own)
        else:
            hits = self._on_earlier_subject(contextual, own, earlier_subject)
        return _without_copies(hits, earlier_subject)

    def _in_context(self, document_ids: Sequence[str]) -> list[Hit]:
        return self.search(document_ids, f"{self.earlier} {self.query}")

    def _in_named(self, named_ids: set[str]) -> list[Hit]:
        """The best hit in the files that the message names, which may have the name only once."""
        words = self.files.without_titles(f"{self.earlier} {self.query}", named_ids)
        return _relevant(self.search(sorted(named_ids), words))[:1]

    def _on_earlier_subject(
        self, contextual: list[Hit], own: list[Hit], earlier_subject: set[str]
    ) -> list[Hit]:
        """The hits, starting in the file that the conversation is about."""
        subject = questions.subject_terms(self.message)
        meant_ids = self.files.named_in(self.earlier)
        in_meant = [hit for hit in contextual if hit.document.pk in meant_ids]
        if meant_ids and not in_meant:
            in_meant = _relevant(self._in_context(sorted(meant_ids)))
        on_subject = [hit for hit in contextual if _share(hit, earlier_subject)]
        best = (in_meant or on_subject or contextual)[0]
        hits = _by_turns([best, *contextual], own)
        if not _share(replace(best, others=()), subject):
            # The same file may say it in other words: "under-12s" for "children".
            for hit in self.search([best.document.pk], self.query)[:1]:
                hits.insert(_position(hit, subject, own), _as_relevant(hit))
        return hits

    def _as_good(self, hits: list[Hit], own: list[Hit]) -> list[Hit]:
        """The first of these hits that has as much of the message's subject as its own best."""
        subject = questions.subject_terms(self.message)
        least = max(_share(own[0], subject) if own else 0, 0.5)
        good = [hit for hit in hits if _share(hit, subject) >= least]
        return [_as_relevant(hit) for hit in good[:1]]


def _as_relevant(hit: Hit) -> Hit:
    return replace(hit, relevance=Relevance.RELEVANT)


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


def _share(hit: Hit, subject: set[str]) -> float:
    """How much of a subject a hit has, in its passages or in its file's name."""
    texts = [hit.document.name, hit.passage.heading, hit.passage.text]
    texts += [other.text for other in hit.others]
    return len(subject.intersection(terms(".\n".join(texts)))) / max(len(subject), 1)


def _is_same_place(hit: Hit, other: Hit) -> bool:
    if hit.passage.page:
        return (hit.document, hit.passage.page) == (other.document, other.passage.page)
    if not hit.passage.heading:
        # All of a plain file is one place, and a small model gets only a hit's own passage.
        return hit.passage == other.passage
    return hit.passage in (other.passage, *other.others)
