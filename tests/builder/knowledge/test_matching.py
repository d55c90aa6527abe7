"""Properties of matching words, tried on random input and on Django's translations."""

import gettext
import random
import string
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import django
import pytest

from builder.knowledge.matching import languages, vocabulary
from builder.knowledge.matching.chinese import simplified
from builder.knowledge.matching.spelling import corrections, is_within
from builder.knowledge.matching.vocabulary import Vocabulary
from builder.knowledge.matching.words import HAN, WordCollector, words
from builder.knowledge.query_terms import query_terms_in
from builder.knowledge.search_terms import new_stemmer, terms

LOCALES = {
    "ar": "arabic",
    "de": "german",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "it": "italian",
    "nl": "dutch",
    "pt": "portuguese",
    "ru": "russian",
    "sv": "swedish",
    "tr": "turkish",
}


@cache
def messages(locale):
    """Django's messages in a language, by their English text."""
    path = Path(django.__file__).parent / "conf" / "locale" / locale / "LC_MESSAGES" / "django.mo"
    with path.open("rb") as file:
        catalogue = gettext.GNUTranslations(file)._catalog
    return {key: text for key, text in catalogue.items() if key and isinstance(key, str)}


def listed(text):
    collector = WordCollector()
    collector.add(text)
    return collector.finish()


def forms(texts, query):
    return {form for term in query_terms_in(texts, query) for form in term.forms}


def mistyped(chance, word, letters=string.ascii_lowercase):
    """A word with one letter dropped, added, changed or swapped, after its first."""
    place = chance.randrange(1, len(word) - 1)
    start, rest, letter = word[:place], word[place:], chance.choice(letters)
    endings = [rest[1:], letter + rest, letter + rest[1:], rest[1] + rest[0] + rest[2:]]
    return start + chance.choice(endings)


def distance(first, second):
    """The edit distance with swaps, by the textbook's table."""
    table = {}
    for i in range(len(first) + 1):
        for j in range(len(second) + 1):
            if not i or not j:
                table[i, j] = i + j
                continue
            change = table[i - 1, j - 1] + (first[i - 1] != second[j - 1])
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, change)
            if i > 1 and j > 1 and first[i - 2 : i] == second[j - 2 : j][::-1]:
                table[i, j] = min(table[i, j], table[i - 2, j - 2] + 1)
    return table[len(first), len(second)]


@pytest.mark.parametrize("locale", LOCALES)
def test_words_with_one_stem_find_each_other_in_short_files(locale):
    chance = random.Random(locale)
    texts = list(messages(locale).values())
    stemmer = new_stemmer(LOCALES[locale])
    by_stem = defaultdict(dict)
    for text in texts:
        for word in set(words(text)) - languages.ALL_FUNCTION_WORDS:
            by_stem[stemmer.stemWord(word)][word] = text
    groups = [group for stem, group in sorted(by_stem.items()) if len(group) > 1 and len(stem) > 3]
    missed = []
    for _ in range(100):
        group = chance.choice(groups)
        asked, written = chance.sample(sorted(group), 2)
        if terms(written)[0] not in forms([group[written], *chance.sample(texts, 5)], asked):
            missed.append((asked, written))
    # A file of a few words can look like one in another language.
    assert len(missed) <= 5, missed


@pytest.mark.parametrize("locale", [*LOCALES, "el", "hi", "ta", "vi", "he", "zh_Hant"])
def test_each_listed_word_gives_a_term_that_its_text_has(locale):
    text = "\n".join(messages(locale).values())
    assert set(listed(text).words.split()) == set(words(text))
    assert set(terms(listed(text).words)) <= set(terms(text))


@pytest.mark.parametrize("locale", [code for code in LOCALES if code not in ("ar", "ru")])
def test_a_long_file_is_known_to_be_in_its_language(locale):
    assert listed("\n".join(messages(locale).values())).languages.split()[0] == LOCALES[locale]


def test_english_words_that_english_files_hold_get_no_other_form():
    text = "\n".join(messages("de"))
    for word in random.Random(0).sample(sorted(set(words(text))), 60):
        assert forms([text], word) == set(terms(word))


@pytest.mark.parametrize(("written", "asked"), [("zh_Hans", "zh_Hant"), ("zh_Hant", "zh_Hans")])
def test_a_message_in_one_script_has_the_terms_of_the_same_in_the_other(written, asked):
    pairs = [(text, messages(asked).get(key, "")) for key, text in messages(written).items()]
    same = [pair for pair in pairs if pair[0] != pair[1] and len(set(map(simplified, pair))) == 1]
    assert len(same) > 20
    for text, query in same:
        for term in query_terms_in([text], query):
            assert term.forms.keys() & terms(text), (text, query)


def test_edits_are_counted_as_the_textbook_does():
    chance = random.Random(0)
    for _ in range(3000):
        first, second = ("".join(chance.choices("abc", k=chance.randrange(7))) for _ in range(2))
        for edits in (1, 2):
            assert is_within(first, second, edits) == (distance(first, second) <= edits)


@pytest.mark.parametrize(("edits", "min_length"), [(1, 6), (2, 11)])
@pytest.mark.parametrize("letters", [string.ascii_lowercase, "абвгдежзиклмнопрстуфхцчшщыэюя"])
def test_any_mistake_in_a_word_is_mended(letters, edits, min_length):
    chance = random.Random(edits)
    held = ["".join(chance.choices(letters, k=chance.randint(min_length, 16))) for _ in range(2000)]
    known = Vocabulary([listed(" ".join(held))])
    for word in held[:300]:
        typed = word
        for _ in range(edits):
            typed = mistyped(chance, typed, letters)
        if distance(typed, word) <= edits:
            assert word in corrections(known, typed), typed


def test_any_query_gives_well_formed_terms_whose_forms_the_files_hold():
    chance = random.Random(0)
    texts = [
        text
        for code in ["de", "tr", "ar", "el", "zh_Hant", "ja"]
        for text in messages(code).values()
    ]
    odd = [*"'\"\\*-_.İßŉǅ½²ﬁ㍿\u0301\u200d\u064b\ufdfa\U00020000\uf900 \n", "a" * 80]
    for _ in range(300):
        files = [text + chance.choice(odd) for text in chance.sample(texts, chance.randrange(6))]
        pieces = " ".join([*files, chance.choice(texts)]).split() + odd
        query = "".join(each + chance.choice(["", " "]) for each in chance.sample(pieces, 6))
        found = query_terms_in(files, query)
        assert len({term.text for term in found}) == len(found)
        assert {term.text for term in found} >= set(terms(query))
        allowed = set(terms("\n".join([*files, query])))
        for term in found:
            assert term.forms[term.text] == 1
            assert all(0 < weight <= 1 for weight in term.forms.values())
            # Pairs are put together from the files' characters.
            assert {form for form in term.forms if not HAN.match(form)} <= allowed


def test_a_vocabulary_stops_growing_at_its_limit(monkeypatch):
    monkeypatch.setattr(vocabulary, "MAX_WORDS", 1000)
    chance = random.Random(0)
    texts = ["".join(chance.choices("abcdefgh ", k=900)) for _ in range(100)]
    assert 1000 <= len(Vocabulary(map(listed, texts)).words) < 1300


def test_every_language_has_a_stemmer_on_every_python(monkeypatch):
    names = {*languages.LATIN, *(name for group in languages.BY_SCRIPT.values() for name in group)}
    for python in [sys.version_info, (3, 15)]:
        monkeypatch.setattr(sys, "version_info", python)
        assert all(new_stemmer(name).stemWord("x") for name in names)
