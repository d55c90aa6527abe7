"""Ranks a scope's passages for a query, by adding up every kind of evidence.

The weights were chosen on the tuning questions of `bench.knowledge`. A passage that holds each
of the query's words once gets about 1 from BM25, which is the unit of the others.
"""

import math

import numpy as np
from numpy.typing import NDArray

from builder.knowledge import questions
from builder.knowledge.embedding.embedders import BuiltInEmbedder
from builder.knowledge.models import Index
from builder.knowledge.ranking import asking, candidates, meaning, references, statements, subjects
from builder.knowledge.ranking.candidates import Candidate, at_most, in_order
from builder.knowledge.ranking.keywords import Keywords
from builder.knowledge.ranking.relevance import Relevance, Signs, judge
from builder.knowledge.reranking import rerankers
from builder.knowledge.scope import Scope

# How many passages each half of the search puts up for ranking.
KEYWORD_CANDIDATES = 150
MEANING_CANDIDATES = 60
# How many of the best are also judged by their whole pages and their titles.
SHORTLIST = 50
RERANKED = 20
# Pages and statements that the query names are looked for in this many files.
LEADING_FILES = 2
# How much less the query may point at the second of those than at the first.
LEADING_MARGIN = 0.15

# For each standard deviation.
MEANING_WEIGHT = 0.15
PHRASE_WEIGHT = 0.4
QUOTATION_WEIGHT = 0.6
CAPTION_WEIGHT = 0.8
SUBJECT_WEIGHT = 0.6
# The share of a passage's words and meaning that is replaced by its whole page's.
PAGE_SHARE = 0.4
FIRST_PAGE_WEIGHT = 0.1
# More for a first page, if the query is about the file itself.
ABOUT_FILE_WEIGHT = 0.4
NEXT_PAGE_WEIGHT = 0.2
NAMED_WEIGHT = 1.0
STATEMENT_WEIGHT = 1.0
# For a passage that the reranker is sure of. Its doubt counts for little, as it doubts all tables.
RERANKER_WEIGHT = 1.0
LOGIT_SCALE = 1.5

# How much better a file that is not named must answer to come second, and to come first.
GENERAL_LEAD = 0.3
CLEAR_GENERAL_LEAD = 0.7

# A query that points at a file this strongly has found it, whatever its passages say.
NAMED_FILE_EVIDENCE = 0.7
MAX_IDENTIFIERS = 10
# An identifier that more passages hold, as they may COVID-19, is just a word.
MAX_IDENTIFIER_PASSAGES = 3


class Ranker:
    """One query's ranking of one scope."""

    def __init__(self, scope: Scope, index: Index, query: str, keywords: Keywords) -> None:
        self._scope = scope
        self._index = index
        self._query = query
        self._keywords = keywords
        self._subjects = subjects.find(scope, keywords, query)
        self._held = keywords.held_shares()
        self._meaning = meaning.measure(scope, index, query, float(self._held.max()))
        self._nearness = self._nearness_by(self._meaning)
        self._identifiers = _identifiers(scope, query, keywords)
        self._caption_pattern = references.caption_pattern(query)
        self._quotations = asking.quotations_in(query)
        self._found: dict[int, Candidate] = {}

    def rank(self, place_count: int) -> list[Candidate]:
        """The best passages, from about this many places or more, with the best first."""
        self._gather(place_count)
        named = self._add_named()
        if asking.is_about_the_file(self._query):
            self._add_first_pages()
        self._judge_pages(at_most(3, in_order(self._found.values()))[:SHORTLIST])
        self._rerank(in_order(self._found.values()))
        _favour_pages(list(self._found.values()))
        self._put_first(named)
        self._keep_general_answer()
        return in_order(self._found.values())

    def relevance(self) -> Relevance:
        """After `rank`, whether any passage has to do with the query."""
        found = self._found.values()
        if any(each.is_named or each.identifier_count for each in found):
            return Relevance.RELEVANT
        if self._subjects.of_files.max() >= NAMED_FILE_EVIDENCE:
            return Relevance.RELEVANT
        cosine = None
        if self._meaning and self._scope.space == BuiltInEmbedder.space:
            cosine = self._meaning.best_cosine
        signs = Signs(
            passage_count=len(self._scope.ids),
            held_share=float(self._held.max()),
            has_vectors=bool(self._meaning),
            cosine=cosine,
            logit=max((each.logit for each in found if each.logit is not None), default=None),
        )
        return judge(signs)

    def _nearness_by(self, measured: meaning.Meaning | None) -> NDArray[np.float32]:
        if not measured:
            return np.zeros(len(self._scope.ids), np.float32)
        return MEANING_WEIGHT * np.nan_to_num(measured.scores)

    def _gather(self, place_count: int) -> None:
        held = self._held
        prior = SUBJECT_WEIGHT * self._subjects.of_passages
        # Meaning decides among the many passages that hold the same words.
        rough = held + prior + self._nearness / 4
        count = max(KEYWORD_CANDIDATES, candidates.PASSAGES_PER_PLACE * place_count)
        positions = _top_positions(rough, (held > 0) | (prior > 0), count)
        nearest: list[int] = []
        if self._meaning:
            has_vector = ~np.isnan(self._meaning.scores)
            count = max(MEANING_CANDIDATES, candidates.PASSAGES_PER_PLACE * place_count)
            nearest = _top_positions(self._nearness + prior, has_vector, count)
        holders = [int(at) for term in self._identifiers for at in self._scope.postings(term)[:20]]
        self._add([*positions, *nearest, *holders])
        for position in self._found.keys() & nearest:
            self._found[position].is_near = True

    def _add(self, positions: list[int]) -> list[Candidate]:
        """The candidates at these positions. New ones are loaded, and scored by themselves."""
        for candidate in candidates.load(self._scope, set(positions) - self._found.keys()):
            match = self._keywords.match(candidate.terms)
            candidate.bm25 = match.bm25
            candidate.score = (
                match.bm25
                + PHRASE_WEIGHT * match.phrases
                + float(self._nearness[candidate.position])
                + SUBJECT_WEIGHT * float(self._subjects.of_passages[candidate.position])
            )
            if any(quotation in asking.letters(candidate.text) for quotation in self._quotations):
                candidate.score += QUOTATION_WEIGHT
            candidate.identifier_count = sum(term in candidate.terms for term in self._identifiers)
            if self._caption_pattern and self._caption_pattern.search(candidate.text):
                _name(candidate, NAMED_WEIGHT)
            self._found[candidate.position] = candidate
        return [self._found[position] for position in positions if position in self._found]

    def _add_named(self) -> list[list[Candidate]]:
        """Adds the pages and the financial statements that the query asks for.

        Returns the passages of those that it names outright.
        """
        pages = references.pages_in(self._query)
        asked_for = statements.asked_for(self._query)
        named = []
        for file in self._leading_files():
            named.append(self._add(references.passages_on(self._scope, file, pages)))
            for candidate in named[-1]:
                _name(candidate, NAMED_WEIGHT)
            for statement, strength in asked_for.items():
                found = in_order(
                    self._add(statements.passages_of(self._scope, file, statement, self._query))
                )
                for candidate in found:
                    # One page of each comes before the second page of any.
                    share = 1 if candidate.place == found[0].place else 0.5
                    _name(candidate, STATEMENT_WEIGHT * strength * share)
                if strength == 1:
                    named.append(found)
        return list(filter(None, named))

    def _add_first_pages(self) -> None:
        for file in self._leading_files():
            for candidate in self._add(references.passages_on(self._scope, file, [1])):
                candidate.score += ABOUT_FILE_WEIGHT

    def _put_first(self, named: list[list[Candidate]]) -> None:
        """Lifts the best passage of each thing that is named above the rest of its file."""
        for best in [in_order(passages)[0] for passages in named]:
            rivals = [
                each.score
                for each in self._found.values()
                if each.file == best.file and not each.is_named
            ]
            best.score = max(best.score, max(rivals, default=0) + 0.01)

    def _keep_general_answer(self) -> None:
        """Lifts a passage of another file, if it answers far better than the named files do.

        "Can I return my K300?" names a kettle's manual, and is answered by the shop's terms.
        """
        is_inside = self._subjects.is_named.repeat(np.diff(self._scope.file_starts))
        if is_inside.all() or not is_inside.any() or not self._found:
            return
        if self._scope.file_names.quoted_in(self._query):
            return
        rest = self._subjects.without_names(self._query)
        if not questions.subject(rest) or any(each.is_named for each in self._found.values()):
            return
        held = self._keywords.held_shares(without=self._subjects.terms)
        measured = meaning.measure(self._scope, self._index, rest, float(held.max()))
        answers = held + self._nearness_by(measured)
        position = int(np.where(is_inside, -np.inf, answers).argmax())
        lead = answers[position] - answers[is_inside].max()
        if lead < GENERAL_LEAD:
            return
        top = max(each.score for each in self._found.values())
        for candidate in self._add([position]):
            step = 0.001 if lead >= CLEAR_GENERAL_LEAD else -0.001
            candidate.score = max(candidate.score, top + step)

    def _leading_files(self) -> list[int]:
        """The files of the best passages, of those that the query points at most."""
        files = list(dict.fromkeys(each.file for each in in_order(self._found.values())[:20]))
        files = files or list(range(len(self._scope.files))[:LEADING_FILES])
        evidence = self._subjects.of_files
        best = max((evidence[file] for file in files), default=0)
        return [file for file in files if evidence[file] >= best - LEADING_MARGIN][:LEADING_FILES]

    def _judge_pages(self, shortlist: list[Candidate]) -> None:
        """Adds what the titles in these passages, and the rest of their pages, say for them."""
        for candidate in shortlist:
            caption = self._keywords.in_captions(candidate.heading, candidate.text)
            candidate.score += CAPTION_WEIGHT * caption
        paged = [candidate for candidate in shortlist if candidate.page]
        if not paged:
            return
        pages = candidates.whole_pages(self._scope, paged)
        for candidate, page, words in zip(
            paged, pages, self._keywords.on_pages(pages), strict=True
        ):
            own = candidate.bm25 + self._nearness[candidate.position]
            of_page = words + self._nearness[page.start : page.stop].mean()
            candidate.score += PAGE_SHARE * float(of_page - own)

    def _rerank(self, ranked: list[Candidate]) -> None:
        best = at_most(2, ranked)[:RERANKED]
        texts = [f"{each.heading}\n{each.text}".strip() for each in best]
        logits = rerankers.scores(self._index, self._query, texts)
        for candidate, logit in zip(best, logits, strict=False):
            candidate.logit = logit
        if not logits:
            return
        for candidate in ranked:
            logit = min(logits) if candidate.logit is None else candidate.logit
            candidate.score += RERANKER_WEIGHT * _sigmoid(logit / LOGIT_SCALE)


def _favour_pages(found: list[Candidate]) -> None:
    """Favours first pages, which say what a file is, and the pages that the best runs over to."""
    for candidate in found:
        if candidate.page == 1:
            candidate.score += FIRST_PAGE_WEIGHT
    best = max(found, key=lambda each: each.score, default=None)
    if not best or not best.page:
        return
    for candidate in found:
        if candidate.file == best.file and candidate.page in (best.page - 1, best.page + 1):
            candidate.score += min(NEXT_PAGE_WEIGHT, (best.score - candidate.score) / 2)


def _sigmoid(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2


def _name(candidate: Candidate, bonus: float) -> None:
    candidate.score += bonus
    candidate.is_named = True


def _identifiers(scope: Scope, query: str, keywords: Keywords) -> list[str]:
    """The query's terms like AB-1042_x that are rare, or that are all of the query."""
    identifiers = [each.text for each in keywords.all if _is_identifier(each.text)]
    identifiers = identifiers[:MAX_IDENTIFIERS]
    if len(query.split()) == 1:
        return identifiers
    return [term for term in identifiers if len(scope.postings(term)) <= MAX_IDENTIFIER_PASSAGES]


def _is_identifier(term: str) -> bool:
    """Whether a term has punctuation, digits and letters."""
    return not term.isalnum() and any(map(str.isdigit, term)) and any(map(str.isalpha, term))


def _top_positions(
    values: NDArray[np.floating], eligible: NDArray[np.bool_], count: int
) -> list[int]:
    """The positions of the `count` highest eligible values, in no order."""
    positions = np.flatnonzero(eligible)
    if len(positions) > count:
        positions = positions[np.argpartition(-values[positions], count)[:count]]
    return list(map(int, positions))
