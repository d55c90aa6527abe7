"""The terms of a query, each with the stored terms that count as it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from builder.knowledge.matching import chinese, languages
from builder.knowledge.matching.matcher import WordMatcher, add_forms
from builder.knowledge.matching.vocabulary import LANGUAGE_BITS, Vocabulary
from builder.knowledge.matching.words import HIRAGANA, WordCollector, fold, words
from builder.knowledge.scope import Scope
from builder.knowledge.search_terms import TOKEN, terms
from builder.lib.unicode_forms import normalize

MAX_TERMS = 200
# Other forms are sought for the first so many words. Each form costs a look in the index.
MAX_EXPANDED_WORDS = 16
MAX_FORMS = 20
MAX_FORMS_IN_ALL = 80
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
    forms = _chinese_forms(vocabulary, query)
    parts: dict[str, list[str]] = {term: [] for term in forms}
    query_words = list(dict.fromkeys(words(query)))
    matcher = WordMatcher(vocabulary, query_words)
    skipped = _function_words(vocabulary, query) | _codes(query)
    expanded = [word for word in query_words if word not in skipped and _term(word) in forms]
    for word in expanded[:MAX_EXPANDED_WORDS]:
        term = _term(word)
        found = matcher.forms(word)
        if not matcher.is_known(word, found) and not is_held(term):
            add_forms(found, matcher.meant(word))
        add_forms(forms[term], _as_terms(found))
        for part in matcher.parts(word):
            parts[term].append(_term(part))
            # With the compound as a form, a passage that has it has all that its parts give.
            part_forms = _as_terms(matcher.forms(part)) | {term: 1.0}
            add_forms(forms.setdefault(_term(part), {}), part_forms)
    return _capped({each: forms[each] for term in parts for each in [term, *parts[term]]})


def _chinese_forms(vocabulary: Vocabulary, query: str) -> dict[str, dict[str, float]]:
    """Each term of a query, with its other forms if it is Chinese."""
    if HIRAGANA.search(query):
        return {term: {} for term in _own_terms(query)}
    regional = chinese.regional_words(vocabulary, query)
    return {
        term: regional.get(term, {}) | chinese.variants(vocabulary, term)
        for term in _own_terms(query)
    }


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
    """The stored terms of the best of these words."""
    result: dict[str, float] = {}
    for word, weight in sorted(found.items(), key=lambda item: -item[1]):
        if len(result) == MAX_FORMS:
            break
        add_forms(result, {_term(word): weight})
    return result


def _capped(forms_by_term: dict[str, dict[str, float]]) -> list[QueryTerm]:
    """The terms with their best forms, as many of each as keeps the whole within its limit."""
    others = {
        term: sorted((item for item in forms.items() if item[0] != term), key=lambda item: -item[1])
        for term, forms in list(forms_by_term.items())[:MAX_TERMS]
    }
    count = MAX_FORMS
    while count > 3 and sum(len(each[:count]) for each in others.values()) > MAX_FORMS_IN_ALL:
        count -= 1
    return [QueryTerm(term, {term: 1.0} | dict(each[:count])) for term, each in others.items()]
