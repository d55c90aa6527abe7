"""The words of a vocabulary that have the same stem as a given one, in a language of theirs."""

import re
from collections.abc import Sequence
from functools import cache

from builder.knowledge.matching.languages import FOREIGN, UNKNOWN, of_script
from builder.knowledge.matching.vocabulary import (
    LANGUAGE_BITS,
    ONLY_ENGLISH_BIT,
    Vocabulary,
    language_bits,
)
from builder.knowledge.matching.words import fold
from builder.knowledge.search_terms import new_stemmer

WEIGHT = 0.8
# For a word of a file whose language is not known.
GUESS_WEIGHT = 0.5
MIN_STEM_LENGTH = 3
# Where no file is known to be in another language, a guess is most likely at an English word.
MIN_STEM_LENGTH_AMONG_ENGLISH = 5
# How many words are stemmed for each way of looking, in a known language and in a guessed one.
MAX_CANDIDATES = 100
MAX_GUESS_CANDIDATES = 15
# Their stemmers also take away the start of a word.
WITH_PREFIXES = {"arabic", "dutch", "indonesian", "irish", "persian", "sesotho", "tamil", "yiddish"}
DOUBLE_LETTER = re.compile(r"(.)\1")
FOREIGN_BITS = language_bits(FOREIGN)


def inflections(vocabulary: Vocabulary, word: str, may_guess: bool) -> dict[str, float]:
    """The other forms of a word, with their weights. English ones share its term already."""
    if languages := of_script(word):
        return dict.fromkeys(_forms(vocabulary, word, languages, None, MIN_STEM_LENGTH), WEIGHT)
    found: dict[str, float] = {}
    for language in FOREIGN:
        if bits := vocabulary.all_languages & LANGUAGE_BITS[language]:
            forms = _forms(vocabulary, word, [language], bits, MIN_STEM_LENGTH)
            found |= dict.fromkeys(forms, WEIGHT)
    if may_guess and (bits := vocabulary.all_languages & LANGUAGE_BITS[UNKNOWN]):
        for form in _forms(vocabulary, word, FOREIGN, bits, _min_guess_length(vocabulary, word)):
            found.setdefault(form, GUESS_WEIGHT)
    return found


def stems(language: str, words: Sequence[str]) -> list[set[str]]:
    """Each word's stems without accents: as it is written, and as if typed without them."""
    stem = new_stemmer(language).stemWord
    return [
        {fold(stem(word))} if word.isascii() else {fold(stem(word)), fold(stem(fold(word)))}
        for word in words
    ]


def _forms(
    vocabulary: Vocabulary, word: str, languages: Sequence[str], bits: int | None, min_length: int
) -> list[str]:
    """The words that share a stem with this one, of the files whose languages have these bits."""
    count = MAX_GUESS_CANDIDATES if bits == LANGUAGE_BITS[UNKNOWN] else MAX_CANDIDATES
    # Most languages look in the same places.
    starting = cache(
        lambda start: vocabulary.shortest(vocabulary.starting_with(start), count, bits)
    )
    containing = cache(lambda piece: vocabulary.containing(piece, count, bits))
    found: dict[int, str] = {}
    for language in languages:
        [own] = stems(language, [word])
        own = {stem for stem in own if len(stem) >= MIN_STEM_LENGTH}
        positions: set[int] = set()
        for stem in own:
            for start in _starts(fold(word), stem):
                positions.update(starting(start))
            if language in WITH_PREFIXES:
                positions.update(containing(_lasting_piece(stem, language)))
        others = sorted(positions - found.keys())
        candidates = [vocabulary.words[position] for position in others]
        for position, its_stems in zip(others, stems(language, candidates), strict=True):
            if shared := own & its_stems:
                form = vocabulary.words[position]
                if max(map(len, shared)) >= (min_length if form.isascii() else MIN_STEM_LENGTH):
                    found[position] = form
    return list(found.values())


def _starts(key: str, stem: str) -> set[str]:
    """How the forms of a word may start. A stemmer may also change the last letters it keeps."""
    short = stem[: max(len(stem) - 2, MIN_STEM_LENGTH)]
    return {stem, short, key[: len(short)], DOUBLE_LETTER.sub(r"\1", stem)[: len(short)]}


def _lasting_piece(stem: str, language: str) -> str:
    """The piece of a stem that all its forms have, whatever comes before it."""
    if language in ("indonesian", "irish"):
        # As in tulis and menulis, or bialann and bhialann.
        return stem[1:]
    if language == "dutch":
        # As in omleiden and omgeleid.
        return stem[-4:]
    return stem


def _min_guess_length(vocabulary: Vocabulary, word: str) -> int:
    """How long a guessed stem must be, to be more than what "plan" and "plant" have in common."""
    has_english = vocabulary.all_languages & ONLY_ENGLISH_BIT
    if has_english and not vocabulary.all_languages & FOREIGN_BITS and word.isascii():
        return MIN_STEM_LENGTH_AMONG_ENGLISH
    return MIN_STEM_LENGTH
