"""The terms of a query, each with the stored terms that count as it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from builder.knowledge.matching import chinese, languages
from builder.knowledge.matching.compounds import compounds_with, parts_of
from builder.knowledge.matching.inflections import GUESS_WEIGHT, inflections
from builder.knowledge.matching.spelling import corrections
from builder.knowledge.matching.vocabulary import LANGUAGE_BITS, Vocabulary
from builder.knowledge.matching.words import (
    HIRAGANA,
    WordCollector,
    fold,
    words,
)
from builder.knowledge.scope import Scope
from builder.knowledge.search_terms import TOKEN, terms
from builder.lib.unicode_forms import normalize

MAX_TERMS = 200
# Other forms are sought for the first so many words. Each form costs a look in the index.
MAX_EXPANDED_WORDS = 16
MAX_FORMS = 20
MAX_FORMS_IN_ALL = 120
# For a word that differs in a letter such as ø or ı, which terms keep.
ACCENT_WEIGHT = 0.9
# A word in capitals that is no longer than this is an abbreviation.
MAX_ABBREVIATION_LENGTH = 5
CODE_MARK = re.compile(r"[\d_.]")


@dataclass(frozen=True)
class QueryTerm:
    """A term of a query. A passage matches it if it holds any of its forms."""

    # As `terms` gives it.
    text: str
    # The stored terms that count as it, with weights above 0. `text` is one, and weighs 1.
    forms: dict[str, float]


def query_terms(scope: Scope, query: str) -> list[QueryTerm]:
    """A query's terms in order, each once. The parts of a compound follow it, as terms too."""
    if not len(scope.ids):
        return [QueryTerm(term, {term: 1.0}) for term in _own_terms(query)]
    return _expand(scope.vocabulary, query, lambda term: len(scope.postings(term)) > 0)


def query_terms_in(texts: Iterable[str], query: str) -> list[QueryTerm]:
    """A query's terms, with the forms that they have in a few texts."""
    collectors = []
    held: set[str] = set()
    for text in texts:
        collectors.append(WordCollector())
        collectors[-1].add(text)
        held.update(terms(text))
    return _expand(Vocabulary(each.finish() for each in collectors), query, held.__contains__)


def stop_terms(scope: Scope, query: str) -> frozenset[str]:
    """The terms of a query's function words, which a few files cannot show to be common."""
    return frozenset(terms(" ".join(_function_words(scope.vocabulary, query))))


def _own_terms(query: str) -> list[str]:
    return list(dict.fromkeys(terms(query)))[:MAX_TERMS]


def _expand(vocabulary: Vocabulary, query: str, is_held: Callable[[str], bool]) -> list[QueryTerm]:
    forms: dict[str, dict[str, float]] = {term: {} for term in _own_terms(query)}
    parts: dict[str, list[str]] = {}
    if not HIRAGANA.search(query):
        regional = chinese.regional_words(vocabulary, query)
        for term in forms:
            forms[term] = regional.get(term, {}) | chinese.variants(vocabulary, term)

    all_words = words(query)
    keys = set(map(fold, all_words))
    may_guess = languages.languages_of(set(all_words)) != ["english"]
    skipped = _function_words(vocabulary, query) | _codes(query)
    expanded = [word for word in dict.fromkeys(all_words) if word not in skipped]
    for word in expanded[:MAX_EXPANDED_WORDS]:
        term = _term(word)
        if term not in forms:
            continue
        found = _word_forms(vocabulary, word, keys, may_guess)
        is_known = (
            bool(vocabulary.spelled(fold(word))) or max(found.values(), default=0) > GUESS_WEIGHT
        )
        if not is_known and not is_held(term):
            for meant, weight in corrections(vocabulary, word).items():
                _add(found, {meant: weight})
                _add(found, inflections(vocabulary, meant, may_guess=False), weight)
        _add(forms[term], _as_terms(found))
        for part in parts_of(vocabulary, word, may_guess):
            part_forms = forms.setdefault(_term(part), {})
            parts.setdefault(term, []).append(_term(part))
            # So a passage with the compound itself has all that one with its parts has.
            _add(part_forms, {term: 1.0})
            _add(part_forms, _as_terms(_word_forms(vocabulary, part, keys, may_guess)))

    ordered = [each for term in _own_terms(query) for each in [term, *parts.get(term, [])]]
    return _capped({term: forms[term] for term in ordered})


def _word_forms(
    vocabulary: Vocabulary, word: str, query_keys: set[str], may_guess: bool
) -> dict[str, float]:
    """The words of the files that count as this one, with the likeliest to matter first."""
    found = {vocabulary.words[place]: ACCENT_WEIGHT for place in vocabulary.spelled(fold(word))}
    _add(found, inflections(vocabulary, word, may_guess))
    compounds = compounds_with(vocabulary, word, query_keys, may_guess)
    # Those that hold more of the query's words come first. A word's ending may be gone in one.
    starts = [key[: max(len(key) - 2, 4)] for key in query_keys if len(key) > 3]
    ranked = sorted(compounds, key=lambda each: -sum(map(fold(each).__contains__, starts)))
    _add(found, {compound: compounds[compound] for compound in ranked})
    return found


def _function_words(vocabulary: Vocabulary, query: str) -> set[str]:
    """A query's function words. "Die" is one in German files, but not in English ones."""
    query_words = set(words(query))
    candidates = (query_words & languages.ALL_FUNCTION_WORDS) - _codes(query)
    likely = languages.languages_of(query_words)
    found = candidates & languages.FUNCTION_WORDS["english"] if "english" in likely else set()
    for word in candidates - found:
        held_in = vocabulary.languages_of(fold(word))
        for language in languages.of_script(word) or likely:
            is_in_files = language not in LANGUAGE_BITS or held_in & LANGUAGE_BITS[language]
            if word in languages.FUNCTION_WORDS.get(language, ()) and (is_in_files or not held_in):
                found.add(word)
    return found


def _codes(query: str) -> set[str]:
    """The words of a query that are abbreviations, or parts of ids, addresses and file names."""
    found = set()
    has_lower_case = query != query.upper()
    for _characters, token in TOKEN.findall(normalize("NFKC", query)):
        is_short = 1 < len(token) <= MAX_ABBREVIATION_LENGTH
        is_abbreviation = (
            is_short and token.isupper() and (has_lower_case or token == query.strip())
        )
        if is_abbreviation or CODE_MARK.search(token):
            found.update(words(token))
    return found


def _term(word: str) -> str:
    return next(iter(terms(word)), word)


def _as_terms(found: dict[str, float]) -> dict[str, float]:
    """The stored terms of the first of these words."""
    result: dict[str, float] = {}
    for word, weight in found.items():
        if len(result) == MAX_FORMS:
            break
        _add(result, {_term(word): weight})
    return result


def _add(forms: dict[str, float], more: dict[str, float], factor: float = 1) -> None:
    for form, weight in more.items():
        forms[form] = max(forms.get(form, 0), weight * factor)


def _capped(forms_by_term: dict[str, dict[str, float]]) -> list[QueryTerm]:
    """The terms with their first forms, as many of each as keeps the whole within its limit."""
    others = {
        term: [item for item in forms.items() if item[0] != term]
        for term, forms in list(forms_by_term.items())[:MAX_TERMS]
    }
    count = MAX_FORMS
    while count > 3 and sum(len(each[:count]) for each in others.values()) > MAX_FORMS_IN_ALL:
        count -= 1
    return [QueryTerm(term, {term: 1.0} | dict(each[:count])) for term, each in others.items()]
