"""Finds the passages that an answer used without citing them, by the wording that they share.

Whoever asked may then open those passages, so it is better to miss one than to name a wrong one.
"""

import re
from collections.abc import Sequence

from builder.knowledge.matching.chinese import simplified
from builder.knowledge.search_terms import terms

# Not after an initial or a title, as in "Dr. John F. Kennedy".
SENTENCE_END = re.compile(r"(?<=\w{3}[.!?]|..\d[.!?])\s+|[。！？；\n]+")
# Words that any two texts share, and those in which a model says that it does not know.
COMMON = frozenset(
    terms(
        """a about according after all also an and answer any are as ask assist at available based
        be been but by can cannot could d details do document does don file find following for
        found from had has have he help here how i if in information is it its know let ll m may me
        mention more my need no not of on or other our passage please provide provided question re s
        say she should so some sorry state t than that the their them then there these they this to
        unfortunately up us ve was we were what when where which who why will with would you your"""
    )
)
COMMON_CHINESE = re.compile(
    "根据|文档|文件|资料|提供|相关|信息|抱歉|没有|无法|找到|可以|问题|[的了是在和与或吗呢您你我们这那请]"
)
# It names the file in the model's own words, which the passage need not have.
ACCORDING_TO = re.compile(
    r"(?im)^(?:(?:according to|based on) [^,\n]{1,60}, |根[据據][^，\n]{1,20}，)"
)
MIN_SHARED = 3
# The share of a sentence's terms, apart from the question's, that a passage must have.
MIN_SHARE = 0.6
# The same for the whole answer and all chosen passages, as one line of a list can match by chance.
MIN_SHARE_IN_ALL = 0.5
MAX_SENTENCES = 200
# A figure that is no year, and too long to be shared by chance. With this many shared terms in
# all, it shows that a passage was used, however freely the rest is worded.
TELLING_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)\d[\d.]+$")
MIN_SHARED_WITH_FIGURE = 4
FIGURE = re.compile(r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?")


def used(answer: str, question: str, passages: Sequence[str]) -> list[int]:
    """The positions of the passages that some sentence of the answer rests on."""
    answer = ACCORDING_TO.sub("", answer)
    question_terms = _terms(question)
    passage_terms = [_terms(passage) for passage in passages]
    chosen: list[int] = []
    has_telling_figure = False
    for sentence in SENTENCE_END.split(answer)[:MAX_SENTENCES]:
        sentence_terms = _terms(sentence)
        scores = [_support(sentence_terms, question_terms, each) for each in passage_terms]
        best = max(scores, default=0)
        if best and not any(scores[position] == best for position in chosen):
            chosen.append(scores.index(best))
            passage = passage_terms[chosen[-1]]
            has_telling_figure |= _shares_telling_figure(sentence_terms, question_terms, passage)
    new_terms = _terms(answer) - question_terms
    covered = new_terms.intersection(
        term for position in chosen for term in passage_terms[position]
    )
    if not has_telling_figure and len(covered) < MIN_SHARE_IN_ALL * len(new_terms):
        return []
    return sorted(chosen)


def echoes(line: str, passage: str) -> bool:
    """Whether a line has any uncommon word of a passage."""
    return not _terms(re.sub(r"\[\d+\]", " ", line)).isdisjoint(_terms(passage))


def has_figure_of(answer: str, question: str, result: str) -> bool:
    """Whether an answer gives a figure from the rows of a query's result, which has few words."""
    rows = result.split("\n", 2)[-1]
    return not (_figures(answer) - _figures(question)).isdisjoint(_figures(rows))


def _figures(text: str) -> set[float]:
    return {round(float(digits.replace(",", "")), 2) for digits in FIGURE.findall(text)}


def _support(sentence: set[str], question: set[str], passage: set[str]) -> int:
    """How many terms a sentence shares with a passage, or 0 if that is no proof of use."""
    if _shares_telling_figure(sentence, question, passage):
        return len(sentence & passage)
    # Repeating the question proves nothing, as the passage was found by its words.
    new_terms = sentence - question
    if not new_terms or len(new_terms & passage) < MIN_SHARE * len(new_terms):
        return 0
    shared_count = len(sentence & passage)
    has_figure = any(term[0].isdigit() for term in new_terms & passage)
    needed = MIN_SHARED - 1 if has_figure else MIN_SHARED
    return shared_count if shared_count >= needed else 0


def _shares_telling_figure(sentence: set[str], question: set[str], passage: set[str]) -> bool:
    shared = sentence & passage
    has_figure = any(TELLING_FIGURE.match(term) for term in shared - question)
    return has_figure and len(shared) >= MIN_SHARED_WITH_FIGURE


def _terms(text: str) -> set[str]:
    """Words, numbers and pairs of Chinese characters. One character is too common to count."""
    found = set(terms(COMMON_CHINESE.sub(",", simplified(text)))) - COMMON
    return {term for term in found if len(term) > 1 or term.isdigit()}
